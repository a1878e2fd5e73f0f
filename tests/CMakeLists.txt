find_package(GTest REQUIRED)

get_property(layers GLOBAL PROPERTY PRONGHORN_LAYERS)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE unit)
target_link_libraries(unit_tests PRIVATE ${layers} GTest::gtest_main)
# Optimising GoogleTest's macros costs far more time than running them.
target_compile_options(unit_tests PRIVATE -O0)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# The reader is tested on what JAX itself serializes.
set(programs "${CMAKE_CURRENT_BINARY_DIR}/programs")
set(program_writer "${CMAKE_CURRENT_SOURCE_DIR}/unit/write_programs.py")
add_custom_command(OUTPUT "${programs}/medley" DEPENDS "${program_writer}"
                   COMMAND "${Python_EXECUTABLE}" "${program_writer}" "${programs}")
target_sources(unit_tests PRIVATE "${programs}/medley")
set_source_files_properties(unit/programs.cc PROPERTIES
                            COMPILE_DEFINITIONS PRONGHORN_TEST_PROGRAMS="${programs}")

# tests/python/test_ffi.py compiles these for the jaxlib that it runs on. This is for clang-tidy.
add_library(test_handlers MODULE EXCLUDE_FROM_ALL ffi/handlers.cc)
target_link_libraries(test_handlers PRIVATE xla_ffi)

# unit/plugin/allocation_failure_test.cc stands between everything that is linked here and these.
foreach(symbol _Znwm _Znam _ZnwmSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t malloc calloc
               realloc aligned_alloc mmap mprotect)
  target_link_options(unit_tests PRIVATE LINKER:--wrap=${symbol})
endforeach()

# Built only by `./dev fuzz` and `./dev sanitize`, but declared always, for clang-tidy.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cc)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE ${layers})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
