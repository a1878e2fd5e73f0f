#pragma once

#include <optional>

#include "loops/nest.h"
#include "loops/strategy.h"

namespace pronghorn::loops {

// A short reduction, such as a small or thin product, with several neighbouring results computed at
// each point. They share the loads that they have in common, and give the memory system more
// streams to fetch. Nothing if no axis lends itself to that.
std::optional<Nest> jam_results(const Nest& nest, const Strategy& strategy);

}  // namespace pronghorn::loops
