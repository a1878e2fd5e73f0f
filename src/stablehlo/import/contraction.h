#pragma once

#include "graph/ops.h"

namespace pronghorn::stablehlo {

// graph::dot, summing in at least f32 for floats, and in at least the operands' precision.
graph::Tensor contract(graph::Tensor lhs, graph::Tensor rhs, graph::Dot axes, DType result);

}  // namespace pronghorn::stablehlo
