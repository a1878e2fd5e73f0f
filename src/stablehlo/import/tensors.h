#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "graph/ops.h"

// What rules need beyond graph/ops.h, mostly for operations on several arrays.
namespace pronghorn::stablehlo {

using graph::Builder;
using graph::Region;
using graph::Tensor;
using Tensors = absl::InlinedVector<Tensor, 2>;

Tensors as_tensors(Builder& builder, std::span<const graph::Value> values);
graph::Values as_values(std::span<const Tensor> tensors);
Tensors joined(std::span<const Tensor> first, std::span<const Tensor> second);
std::vector<ArrayType> types_of(std::span<const Tensor> tensors);

// New parameters with the types of `models`, which may be of another function.
Tensors parameters_like(Builder& builder, std::span<const Tensor> models);

Tensors add_tuple(Builder& builder, graph::Op op, std::span<const Tensor> operands,
                  std::span<const ArrayType> types);
// An op whose results are those of one of its regions, such as a call.
Tensors add_tuple(Builder& builder, graph::Op op, std::span<const Tensor> operands,
                  const graph::Function& region);

// In a type that the CPU computes in, if its own is too narrow for that.
Tensor widened(Tensor x);
// These two leave real numbers as they are.
Tensor real_part(Tensor x);
Tensor conjugate(Tensor x);

}  // namespace pronghorn::stablehlo
