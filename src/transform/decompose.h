#pragma once

#include "graph/graph.h"

namespace pronghorn::transform {

// Rewrites a program's entry so that it computes in native types alone. Afterwards:
//
// - A complex value is two real ones. At the entry's boundary and at Library calls it is one float
//   array with a further last axis of two.
// - f16 and bf16 are only moved, selected, bitcast, converted to and from f32, or operands of a
// Dot.
//   Each operation still rounds its result, but reductions accumulate in f32.
// - The other narrow types are u8, and their conversions are integer arithmetic.
graph::Region decompose(const graph::Region& entry);

}  // namespace pronghorn::transform
