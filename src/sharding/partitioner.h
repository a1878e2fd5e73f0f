#pragma once

#include "sharding/propagation.h"

namespace pronghorn::sharding {

// The function that each device runs on its pieces of main's arrays. It holds collectives.
graph::Region partition(const graph::Function& main, const Plan& plan, DeviceCounts devices,
                        graph::Meshes& meshes);

}  // namespace pronghorn::sharding
