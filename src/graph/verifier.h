#pragma once

#include <span>

#include "graph/graph.h"

namespace pronghorn::graph {

// Throws INVALID_ARGUMENT unless `node`, added to `function`, would have results of these types.
// The builder calls it on every node, so no stage ever sees an ill-formed graph.
void verify(const Function& function, const Node& node, std::span<const ArrayType> results);

}  // namespace pronghorn::graph
