# LLVM's code generator as the target `llvm`. It is linked statically, and the version script hides
# it, because jaxlib and others bring their own LLVM into the same process.
find_program(LLVM_CONFIG llvm-config-22 REQUIRED)

function(llvm_config variable)
  execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} "${LLVM_CONFIG}" --link-static ${ARGN}
                  OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output)
  set(${variable} ${output} PARENT_SCOPE)
endfunction()

llvm_config(llvm_headers --includedir)
llvm_config(llvm_archives --libfiles debuginfodwarf nativecodegen runtimedyld)

add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_headers})
target_link_libraries(llvm INTERFACE ${llvm_archives} z zstd)
