# The native parts of the Python package: the plugin, the module that joins it to Python, and the
# library that programs compiled ahead of time run on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# jaxlib and others hold their own LLVM and Abseil, so nothing else of ours may be visible.
function(export_only target symbols)
  set(script "${PROJECT_BINARY_DIR}/${target}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: ${symbols}; local: *; };\n")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
endfunction()

add_library(pronghorn SHARED $<TARGET_OBJECTS:plugin>)
target_link_libraries(pronghorn PRIVATE plugin)
target_link_options(pronghorn PRIVATE LINKER:--no-undefined,--wrap=arc4random)
export_only(pronghorn GetPjrtApi)

file(GLOB bridge_sources CONFIGURE_DEPENDS python/bridge/*.cc)
Python_add_library(_bridge MODULE ${bridge_sources})
target_compile_definitions(_bridge PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_include_directories(_bridge PRIVATE src python)
target_link_libraries(_bridge PRIVATE xla_ffi)
set_target_properties(_bridge PROPERTIES SUFFIX .abi3.so)
export_only(_bridge PyInit__bridge)

# It is copied under a name that identifies the build, with the libraries that it needs beside it.
# Its threads never end, so it is never unloaded.
add_library(pronghorn_standalone MODULE $<TARGET_OBJECTS:standalone>)
target_link_libraries(pronghorn_standalone PRIVATE standalone)
target_link_options(pronghorn_standalone PRIVATE LINKER:--no-undefined,--strip-debug,-z,nodelete
                    LINKER:--disable-new-dtags)
set_target_properties(pronghorn_standalone PROPERTIES INSTALL_RPATH "$ORIGIN"
                      BUILD_WITH_INSTALL_RPATH ON)
export_only(pronghorn_standalone pronghorn_standalone_*)

add_custom_target(python_package DEPENDS pronghorn pronghorn_standalone _bridge)
install(TARGETS pronghorn pronghorn_standalone _bridge LIBRARY DESTINATION pronghorn)

set(PRONGHORN_LICENCES "" CACHE PATH "A folder of other projects' licences, for a wheel to carry")
if(PRONGHORN_LICENCES)
  install(DIRECTORY "${PRONGHORN_LICENCES}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
endif()
