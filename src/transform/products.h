#pragma once

#include <optional>

#include "graph/ops.h"

namespace pronghorn::transform {

// Whether the product is large enough in every direction for the contraction routine's register
// tiles. The others are better off as loop nests, which fuse with their neighbours.
bool suits_routine(const graph::Function& function, graph::Value dot);

// The product as a sum of an elementwise product.
graph::Tensor expand_product(graph::Tensor lhs, graph::Tensor rhs, const graph::Dot& dot,
                             const ArrayType& result);

// A right operand in the panels that the routine reads in place. `dot` is changed to suit it, and
// the product then has its last axis split in two.
std::optional<graph::Tensor> pack_into_panels(graph::Tensor rhs, graph::Dot& dot, DType result);

}  // namespace pronghorn::transform
