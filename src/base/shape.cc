#include "base/shape.h"

#include <fmt/format.h>

#include <numeric>

namespace pronghorn {

int64_t product(std::span<const int64_t> values) {
  return std::accumulate(values.begin(), values.end(), int64_t{1}, std::multiplies<>());
}

Dims row_major_strides(std::span<const int64_t> shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Dims sequence(int64_t count) {
  Dims values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Dims pick(std::span<const int64_t> values, std::span<const int64_t> indices) {
  Dims picked;
  for (int64_t index : indices) picked.push_back(values[index]);
  return picked;
}

Dims other_axes(int64_t rank, std::span<const int64_t> axes) {
  Dims others;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!contains(axes, axis)) others.push_back(axis);
  }
  return others;
}

Dims inverse_permutation(std::span<const int64_t> permutation) {
  Dims inverse(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = static_cast<int64_t>(i);
  return inverse;
}

Dims join(std::span<const int64_t> first, std::span<const int64_t> second) {
  Dims joined(first.begin(), first.end());
  joined.insert(joined.end(), second.begin(), second.end());
  return joined;
}

std::string to_string(std::span<const int64_t> values) {
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string to_string(const ArrayType& type) {
  return fmt::format("{}{}", name(type.dtype), to_string(type.shape));
}

}  // namespace pronghorn
