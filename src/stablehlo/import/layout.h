#pragma once

#include "base/layout.h"
#include "graph/ops.h"

// Every array of the graph is row-major, so another layout is a transpose of it.
namespace pronghorn::stablehlo {

inline ArrayType stored_type(const ArrayType& type, const Dims& minor_to_major) {
  return {type.dtype, stored_shape(type.shape, minor_to_major)};
}

inline graph::Tensor to_stored(graph::Tensor x, const Dims& minor_to_major) {
  return transpose(x, major_to_minor(minor_to_major));
}

inline graph::Tensor from_stored(graph::Tensor x, const Dims& minor_to_major) {
  return transpose(x, inverse_permutation(major_to_minor(minor_to_major)));
}

// The permutation that moves one axis to the end.
inline Dims axis_last(int64_t rank, int64_t axis) {
  return join(other_axes(rank, {&axis, 1}), {&axis, 1});
}

}  // namespace pronghorn::stablehlo
