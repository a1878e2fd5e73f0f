#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// In elements, the least that is worth splitting whatever its terms cost.
inline constexpr int64_t kLongReduction = 32768;

// Takes long reductions and combining scatters in two stages, with chunks that depend on shape
// alone. Threads share the chunks, column sums walk memory in a few streams, and rounding errors
// grow more slowly.
graph::Region split_reductions(const graph::Region& main);

}  // namespace pronghorn::transform
