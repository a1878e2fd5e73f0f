#pragma once

#include "graph/ops.h"

// Every array of the graph is row-major, so another layout is a transpose of it.
namespace pronghorn::stablehlo {

// The axes in the order in which memory holds them.
inline Dims major_to_minor(const Dims& minor_to_major) {
  return {minor_to_major.rbegin(), minor_to_major.rend()};
}

inline Dims row_major_layout(int64_t rank) { return major_to_minor(sequence(rank)); }

inline ArrayType stored_type(const ArrayType& type, const Dims& minor_to_major) {
  return {type.dtype, pick(type.shape, major_to_minor(minor_to_major))};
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
