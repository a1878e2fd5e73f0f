#include "runtime/contraction/offsets.h"

#include <algorithm>

namespace pronghorn::runtime::contraction {
namespace {

// With more indices than this, computing offsets is a negligible part of the work.
constexpr int64_t kLongestTable = 2048;

}  // namespace

int64_t total_extent(const Axes& axes) {
  int64_t total = 1;
  for (const Axis& axis : axes) total *= axis.extent;
  return total;
}

Offsets::Offsets(const Axes& axes, Stride stride) {
  for (const Axis& axis : axes) {
    if (!extents_.empty() && strides_.back() == axis.*stride * axis.extent) {
      extents_.back() *= axis.extent;
      strides_.back() = axis.*stride;
    } else {
      extents_.push_back(axis.extent);
      strides_.push_back(axis.*stride);
    }
  }
  if (axes.empty()) extents_ = strides_ = {1};
  if (const int64_t total = total_extent(axes); total != 0 && total <= kLongestTable) {
    table_.resize(total);
    compute(0, table_);
  }
}

int64_t Offsets::operator[](int64_t index) const {
  if (!table_.empty()) return table_[index];
  int64_t offset = 0;
  compute(index, {&offset, 1});
  return offset;
}

std::span<const int64_t> Offsets::range(int64_t begin, int64_t count, int64_t* space) const {
  if (!table_.empty()) return std::span(table_).subspan(begin, count);
  const std::span offsets(space, count);
  if (count != 0) compute(begin, offsets);
  return offsets;
}

void Offsets::compute(int64_t begin, std::span<int64_t> offsets) const {
  Dims index(rank());
  int64_t offset = 0;
  for (int64_t axis = rank() - 1; axis >= 0; --axis) {
    index[axis] = begin % extents_[axis];
    begin /= extents_[axis];
    offset += index[axis] * strides_[axis];
  }
  const int64_t stride = step();
  while (!offsets.empty()) {
    const int64_t count = std::min(std::ssize(offsets), run() - index.back());
    for (int64_t i = 0; i < count; ++i, offset += stride) offsets[i] = offset;
    offsets = offsets.subspan(count);
    index.back() += count;
    for (int64_t axis = rank() - 1; axis > 0 && index[axis] == extents_[axis]; --axis) {
      index[axis] = 0;
      ++index[axis - 1];
      offset += strides_[axis - 1] - extents_[axis] * strides_[axis];
    }
  }
}

}  // namespace pronghorn::runtime::contraction
