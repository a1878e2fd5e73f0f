#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// Inlines calls, and unrolls short counted loops of elementwise work, so that both fuse with what
// is around them. A function with many callers stays a call where copies would only cost compile
// time.
graph::Region inline_calls(const graph::Region& main);

}  // namespace pronghorn::transform
