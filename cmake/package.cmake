# The native parts of the Python package: the plugin, and the module that joins it to Python.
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

add_custom_target(python_package DEPENDS pronghorn _bridge)
install(TARGETS pronghorn _bridge LIBRARY DESTINATION pronghorn)
