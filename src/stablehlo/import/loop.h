#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>

#include "stablehlo/import/tensors.h"

namespace pronghorn::stablehlo {

// Takes the s32 step number and (carried..., invariant...), and gives the next carried values.
using LoopBody = absl::FunctionRef<Tensors(Tensor step, std::span<const Tensor> state)>;

// A While that runs `body` `count` times. Returns the last carried values.
Tensors counted_loop(int64_t count, std::span<const Tensor> carried,
                     std::span<const Tensor> invariant, LoopBody body);

// x at the clamped scalar `index` along `axis`, without that axis.
Tensor take(Tensor x, int64_t axis, Tensor index);

// For loops over the elements of several arrays. Indices are along the first axis.
Tensors take_each(std::span<const Tensor> arrays, Tensor index);
Tensors put_each(std::span<const Tensor> vectors, Tensor index, std::span<const Tensor> scalars);
Tensors flatten_each(std::span<const Tensor> arrays);
Tensors reshape_each(std::span<const Tensor> arrays, const Dims& shape);

}  // namespace pronghorn::stablehlo
