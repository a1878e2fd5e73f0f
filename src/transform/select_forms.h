#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// Puts each op in the form that the scheduler takes: small products become sums, and reversed
// running values become forward ones. If `optimises`, it also forms fused multiply-adds, once and
// for all, so that a value rounds the same wherever fusion repeats it, and gives concatenations and
// updates forms that need fewer copies.
graph::Region select_forms(const graph::Region& main, bool optimises);

}  // namespace pronghorn::transform
