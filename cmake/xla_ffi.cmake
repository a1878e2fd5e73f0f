# XLA's FFI headers, which come with jaxlib. They must be those of the release that pyproject.toml
# names, since later ones rename types; src/runtime/ffi/later_versions.h has what those add.
file(STRINGS pyproject.toml requirement REGEX "^requires = ")
string(REGEX MATCH "jaxlib==([0-9.]+)" requirement "${requirement}")
ask_python(jaxlib_dir "
from importlib.metadata import distributions
for found in distributions(name='jaxlib'):
    print(found.locate_file('jaxlib') if found.version == '${CMAKE_MATCH_1}' else '')
    break")
if(NOT jaxlib_dir)
  message(FATAL_ERROR "Building Pronghorn needs the headers of one release of jaxlib:\n"
                      "  pip install ${requirement}\n")
endif()

add_library(xla_ffi INTERFACE)
target_include_directories(xla_ffi SYSTEM INTERFACE "${jaxlib_dir}/include")
