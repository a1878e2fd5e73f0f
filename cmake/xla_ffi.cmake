# XLA's FFI headers, which come with the jaxlib that this Python has.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import importlib.util as u; print(u.find_spec('jaxlib').origin)"
  OUTPUT_VARIABLE jaxlib_init OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET jaxlib_init PARENT_PATH jaxlib_dir)

add_library(xla_ffi INTERFACE)
target_include_directories(xla_ffi SYSTEM INTERFACE "${jaxlib_dir}/include")
