#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// Runs long loops that are each too small to share out, and do not depend on each other, two at a
// time, as the forward and backward passes of a hidden Markov model can be.
graph::Region pair_loops(const graph::Region& main);

}  // namespace pronghorn::transform
