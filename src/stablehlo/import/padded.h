#pragma once

#include <vector>

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// An array whose axes are bounded: it is held at its bounds, with anything beyond its extents.
struct Padded {
  // With no padding.
  static Padded whole(Tensor array);

  bool is_dynamic(int64_t axis) const;
  // With `fill`, a scalar, as the padding along `axes`.
  Tensor filled(const Dims& axes, Tensor fill) const;
  // The element at each `index`, which gives one s32 array for each axis. They are clamped.
  Tensor at(std::span<const Tensor> index) const;

  Tensor array;
  Tensors extents;  // an s32 scalar for each axis
};
using PaddedArrays = std::vector<Padded>;

PaddedArrays padded_operands(const Instruction& op);
// The leaves of the operation's declared results.
Tensors leaves_of_results(const Instruction& op, const PaddedArrays& results);
// Those of the declared results that are arrays, and not extents.
Leaves declared_arrays(const Instruction& op);

// Cut, or padded with zeros.
Tensor resized(Tensor x, const Dims& shape);

}  // namespace pronghorn::stablehlo
