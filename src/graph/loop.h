#pragma once

#include <absl/functional/function_ref.h>

#include "graph/ops.h"

namespace pronghorn::graph {

// Takes the s32 number of the trip and (carried..., invariant...), and gives the next carried.
using LoopStep = absl::FunctionRef<Values(Tensor trip, Values state)>;

// Adds a While of `trips` trips whose first `carried` operands change, and returns their last
// values. It ends sooner if `goes_on`, a function of the first few operands, is false.
Values add_loop(Builder& builder, const Values& operands, size_t carried, int64_t trips,
                LoopStep step, const Function* goes_on = nullptr);

}  // namespace pronghorn::graph
