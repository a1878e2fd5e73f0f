# Instruments the sources of src/ that match a pattern. The others compile as in any other build,
# and so come from ccache.
set(PRONGHORN_SANITIZERS "" CACHE STRING "As -fsanitize takes them")
set(PRONGHORN_SANITIZED ".*" CACHE STRING "A regular expression for paths below src/")
set(PRONGHORN_SANITIZED_LEVEL 1 CACHE STRING "Of optimisation, for those sources")

if(PRONGHORN_SANITIZERS)
  file(GLOB_RECURSE sources RELATIVE "${PROJECT_SOURCE_DIR}/src" CONFIGURE_DEPENDS src/*.cc)
  list(FILTER sources INCLUDE REGEX "^(${PRONGHORN_SANITIZED})")
  # Vector kernels are tested between guard pages. LLVM's headers change their allocators under
  # ASan, and must agree with its libraries.
  list(FILTER sources EXCLUDE REGEX "\\.simd\\.cc$")
  foreach(source IN LISTS sources)
    file(STRINGS "src/${source}" uses_llvm REGEX "^#include (<llvm/|\"codegen/(translate|primitives))")
    if(NOT uses_llvm)
      set_property(SOURCE "src/${source}" APPEND PROPERTY COMPILE_OPTIONS
                   -O${PRONGHORN_SANITIZED_LEVEL} -D_GLIBCXX_ASSERTIONS
                   -fsanitize=${PRONGHORN_SANITIZERS} -fno-sanitize-recover=all)
    endif()
  endforeach()
  add_link_options(-fsanitize=${PRONGHORN_SANITIZERS})
endif()
