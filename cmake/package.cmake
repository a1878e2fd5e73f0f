# The native parts of the Python package: the plugin, the module that joins it to Python, and the
# library that programs compiled ahead of time run on.
add_library(pronghorn SHARED $<TARGET_OBJECTS:plugin>)
target_link_libraries(pronghorn PRIVATE plugin)
target_link_options(pronghorn PRIVATE LINKER:--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")

file(GLOB bridge_sources CONFIGURE_DEPENDS python/bridge/*.cc)
Python_add_library(_bridge MODULE ${bridge_sources})
target_compile_definitions(_bridge PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_include_directories(_bridge PRIVATE src python)
target_link_libraries(_bridge PRIVATE xla_ffi)
set_target_properties(_bridge PROPERTIES SUFFIX .abi3.so)

# It is copied under a name that identifies the build, with the libraries that it needs beside it.
# Its threads never end, so it is never unloaded.
add_library(pronghorn_standalone MODULE $<TARGET_OBJECTS:standalone>)
target_link_libraries(pronghorn_standalone PRIVATE standalone)
target_link_options(pronghorn_standalone PRIVATE LINKER:--no-undefined,--strip-debug,-z,nodelete
                    LINKER:--disable-new-dtags
                    "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/standalone.map")
set_target_properties(pronghorn_standalone PROPERTIES INSTALL_RPATH "$ORIGIN"
                      BUILD_WITH_INSTALL_RPATH ON)

add_custom_target(python_package DEPENDS pronghorn pronghorn_standalone _bridge)
install(TARGETS pronghorn pronghorn_standalone _bridge LIBRARY DESTINATION pronghorn)
