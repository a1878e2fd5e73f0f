#pragma once

#include "graph/ops.h"

namespace pronghorn::transform {

// Whether the Dot is large enough in every direction for the contraction routine's register
// tiles. The others are better off as loop nests, which fuse with their neighbours.
bool suits_routine(const ArrayType& lhs, const ArrayType& rhs, const graph::Dot& dot, DType result);

// What the operand was converted from, if the routine can do that conversion as it packs.
graph::Tensor narrowest(graph::Tensor operand, DType result);

// The product as a sum of an elementwise product.
graph::Tensor expand_product(graph::Tensor lhs, graph::Tensor rhs, const graph::Dot& dot,
                             const ArrayType& result);

// Whether it pays to pack this operand of a Dot for the routine, if that need be done only once.
bool is_worth_packing(const graph::Function& function, graph::Value value, size_t operand);

// The same for transposing it: a matrix of many short rows, which is multiplied by a vector.
bool is_worth_transposing(const graph::Function& function, graph::Value value, size_t operand);

// A product with one operand that is fixed while the other changes, as in a loop. The fixed one is
// packed once, into the panels that the routine reads in place.
class PackedProduct {
 public:
  PackedProduct(graph::Tensor fixed, bool is_lhs, graph::Dot dot, DType result);

  graph::Value panels() const { return panels_; }
  // The original product, in a builder that has the other operand and the panels.
  graph::Tensor multiply(graph::Tensor other, graph::Tensor panels) const;

 private:
  graph::Dot dot_;  // with the panels on the right
  bool is_swapped_;
  DType result_;
  Dims columns_;  // the extents of the fixed operand's free axes
  graph::Value panels_;
};

}  // namespace pronghorn::transform
