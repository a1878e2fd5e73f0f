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

# Loaded by tests/python/test_ffi.py.
add_library(test_handlers MODULE ffi/handlers.cc)
target_link_libraries(test_handlers PRIVATE xla_ffi)
target_compile_options(test_handlers PRIVATE -O0)
set_target_properties(test_handlers PROPERTIES CXX_VISIBILITY_PRESET default)
