#pragma once

#include "graph/graph.h"
#include "sharding/options.h"

namespace pronghorn::sharding {

// Turns a program on whole arrays into the one that each of several devices runs on its pieces, and
// makes the signature say so. It is the same program wherever the devices are.
graph::Module shard(graph::Module module, const Options& options);

}  // namespace pronghorn::sharding
