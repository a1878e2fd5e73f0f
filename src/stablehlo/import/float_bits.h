#pragma once

#include <cstdint>

#include "graph/ops.h"

// Operations on floats that are defined by their bit patterns.
namespace pronghorn::stablehlo {

// Signed integers that compare as the floats `x` do in IEEE 754's totalOrder.
graph::Tensor total_order_key(graph::Tensor x);

// The float next to x in the direction of y.
graph::Tensor next_after(graph::Tensor x, graph::Tensor y);

// Rounds to a format with fewer bits, which has infinities but no subnormals.
graph::Tensor reduce_precision(graph::Tensor x, int64_t exponent_bits, int64_t mantissa_bits);

}  // namespace pronghorn::stablehlo
