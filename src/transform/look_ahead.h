#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// Much of a small loop's work may not depend on its state, as when each trip draws random numbers
// from a key of its own. That work is done ahead for a few hundred trips at a time, one to a lane.
// A key that the loop carries and splits is first stepped through those trips on its own.
graph::Region look_ahead(const graph::Region& main);

}  // namespace pronghorn::transform
