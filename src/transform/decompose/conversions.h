#pragma once

#include "graph/ops.h"

// Conversions between native types and the stored form of narrow ones.
namespace pronghorn::transform {

// The back end converts these to and from f32.
constexpr bool is_half(DType dtype) { return dtype == DType::kF16 || dtype == DType::kBF16; }

constexpr DType storage_dtype(DType dtype) {
  return is_native(dtype) || is_half(dtype) ? dtype : DType::kU8;
}

// The narrowest native type that holds every value of a real type.
constexpr DType computing_dtype(DType dtype) {
  if (is_native(dtype)) return dtype;
  if (is_float(dtype)) return DType::kF32;
  return is_signed(dtype) ? DType::kS8 : DType::kU8;
}

// The values of `stored`, which holds `dtype`s, in their computing type.
graph::Tensor from_storage(graph::Tensor stored, DType dtype);

// Converts x, of any native type, to `dtype`, in its stored form.
graph::Tensor to_storage(graph::Tensor x, DType dtype);

}  // namespace pronghorn::transform
