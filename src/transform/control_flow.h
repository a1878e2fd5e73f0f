#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// Trims loops and branches to the values that they need, moves constants into them, and moves what
// does not change out of loops.
graph::Region simplify_control_flow(const graph::Region& main);

}  // namespace pronghorn::transform
