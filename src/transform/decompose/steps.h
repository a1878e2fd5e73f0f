#pragma once

#include "graph/graph.h"

// The steps of decompose, in order. Each returns its argument if that has nothing for it to do.
namespace pronghorn::transform {

graph::Region split_complex(const graph::Region& entry);

// Leaves narrow types only where nothing is computed in them: in data movement, Select and casts.
graph::Region widen_arithmetic(const graph::Region& entry);

// Makes narrow types other than f16 and bf16 u8, and writes out the conversions that the CPU lacks.
graph::Region store_as_bytes(const graph::Region& entry);

}  // namespace pronghorn::transform
