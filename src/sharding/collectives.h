#pragma once

#include "graph/graph.h"

namespace pronghorn::sharding {

struct Exchanges {
  graph::Region main;
  bool has_any = false;
};

// Turns each collective into exchanges of bytes and ordinary arithmetic, and drops what is left of
// annotations. Terms are combined in an order that depends on the group alone, so a sum has the
// same bits on every device, on every run, and however the devices are spread over processes.
Exchanges lower_collectives(const graph::Region& main);

}  // namespace pronghorn::sharding
