# Compiles a layer's *.simd.cc files again for each wider instruction set (see src/runtime/simd.h).
# They alone may fuse multiplies and adds.
function(pronghorn_simd layer)
  get_target_property(sources ${layer} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.simd\\.cc$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
  foreach(isa AVX2 AVX512)
    add_library(${layer}_${isa} OBJECT ${sources})
    target_compile_definitions(${layer}_${isa} PRIVATE PRONGHORN_SIMD_${isa})
    target_link_libraries(${layer}_${isa} PRIVATE base)
    target_sources(${layer} PRIVATE $<TARGET_OBJECTS:${layer}_${isa}>)
  endforeach()
endfunction()
