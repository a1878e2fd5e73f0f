# The native parts of the Python package.
add_custom_target(python_package)

if(TARGET plugin)
  add_library(pronghorn SHARED $<TARGET_OBJECTS:plugin>)
  target_link_libraries(pronghorn PRIVATE plugin)
  target_link_options(pronghorn PRIVATE LINKER:--no-undefined
                      "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
  add_dependencies(python_package pronghorn)
  install(TARGETS pronghorn LIBRARY DESTINATION pronghorn)
endif()
