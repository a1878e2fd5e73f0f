#pragma once

#include "graph/graph.h"

namespace pronghorn::schedule {

// Wraps stages that share an independent axis in Tiled ops, whose bodies are then scheduled like
// any function. A value that only its own group reads never exists beyond one cache-sized tile.
graph::Region form_tiles(const graph::Region& main);

}  // namespace pronghorn::schedule
