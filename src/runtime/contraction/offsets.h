#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/shape.h"
#include "runtime/routine_spec.h"

namespace pronghorn::runtime::contraction {

using Axis = ContractionSpec::Axis;
using Axes = std::vector<Axis>;
// Picks one array's stride from an axis.
using Stride = int64_t Axis::*;

int64_t total_extent(const Axes& axes);

// Where an array keeps each index of a group of axes, counted in row-major order.
class Offsets {
 public:
  Offsets() = default;
  Offsets(const Axes& axes, Stride stride);

  int64_t operator[](int64_t index) const;
  // The offsets of `count` indices, from a table if there are few in all, or else put in `space`.
  std::span<const int64_t> range(int64_t begin, int64_t count, int64_t* space) const;

  // The stride of the innermost axis, and for how many indices it holds.
  int64_t step() const { return strides_.back(); }
  int64_t run() const { return extents_.back(); }
  // Axes that this array stores one after the other count as one.
  int64_t rank() const { return std::ssize(extents_); }

 private:
  void compute(int64_t begin, std::span<int64_t> offsets) const;

  Dims extents_;
  Dims strides_;
  std::vector<int64_t> table_;
};

}  // namespace pronghorn::runtime::contraction
