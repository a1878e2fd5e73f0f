#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "base/dtype.h"

namespace pronghorn {

// One integer per axis: extents, strides, axis numbers or a permutation.
using Dims = absl::InlinedVector<int64_t, 5>;

int64_t product(std::span<const int64_t> values);
// In elements.
Dims row_major_strides(std::span<const int64_t> shape);
// 0, 1, ..., count - 1.
Dims sequence(int64_t count);
// values[i] for each i of `indices`.
Dims pick(std::span<const int64_t> values, std::span<const int64_t> indices);
// The axes below `rank` that are not in `axes`, in order.
Dims other_axes(int64_t rank, std::span<const int64_t> axes);
Dims inverse_permutation(std::span<const int64_t> permutation);
Dims join(std::span<const int64_t> first, std::span<const int64_t> second);
std::string to_string(std::span<const int64_t> values);

template <typename Range, typename T>
bool contains(const Range& range, const T& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

struct ArrayType {
  DType dtype = DType::kF32;
  Dims shape;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  int64_t size() const { return product(shape); }
  int64_t bytes() const { return size() * byte_width(dtype); }
  bool operator==(const ArrayType&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const ArrayType& type) {
    return H::combine(std::move(state), type.dtype, type.shape);
  }
};

// As in `f32[2,3]`.
std::string to_string(const ArrayType& type);

}  // namespace pronghorn
