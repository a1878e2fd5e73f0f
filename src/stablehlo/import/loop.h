#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>

#include "stablehlo/import/importer.h"

namespace pronghorn::stablehlo {

// Takes the s32 step number and (carried..., invariant...), and gives the next carried values.
using LoopBody = absl::FunctionRef<Tensors(Tensor step, std::span<const Tensor> state)>;

// A While that runs `body` `count` times. Returns the last carried values.
Tensors counted_loop(int64_t count, std::span<const Tensor> carried,
                     std::span<const Tensor> invariant, LoopBody body);

// x at the clamped `index` along `axis`, without that axis. `index` has the shape of the result, or
// is a scalar.
Tensor take(Tensor x, int64_t axis, Tensor index);

}  // namespace pronghorn::stablehlo
