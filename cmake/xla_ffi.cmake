# XLA's FFI headers, which come with the jaxlib that this Python has.
ask_python(jaxlib_init "import importlib.util as u; s = u.find_spec('jaxlib'); print(s.origin if s else '')")
if(NOT jaxlib_init)
  message(FATAL_ERROR "Building Pronghorn needs jaxlib's headers:\n  pip install jaxlib\n")
endif()
cmake_path(GET jaxlib_init PARENT_PATH jaxlib_dir)

add_library(xla_ffi INTERFACE)
target_include_directories(xla_ffi SYSTEM INTERFACE "${jaxlib_dir}/include")
