#pragma once

#include "graph/graph.h"

namespace pronghorn::sharding {

// Makes one all-reduce of small ones that do not depend on each other, such as those of a model's
// gradients, since each costs a round whatever its size.
graph::Region batch_reductions(const graph::Region& main);

}  // namespace pronghorn::sharding
