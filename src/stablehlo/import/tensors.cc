#include "stablehlo/import/tensors.h"

#include <utility>

namespace pronghorn::stablehlo {

Tensors as_tensors(Builder& builder, std::span<const graph::Value> values) {
  Tensors tensors;
  for (graph::Value value : values) tensors.push_back({&builder, value});
  return tensors;
}

graph::Values as_values(std::span<const Tensor> tensors) {
  return {tensors.begin(), tensors.end()};
}

Tensors joined(std::span<const Tensor> first, std::span<const Tensor> second) {
  Tensors both(first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

std::vector<ArrayType> types_of(std::span<const Tensor> tensors) {
  std::vector<ArrayType> types;
  for (Tensor x : tensors) types.push_back(x.type());
  return types;
}

Tensors parameters_like(Builder& builder, std::span<const Tensor> models) {
  Tensors parameters;
  for (Tensor x : models) parameters.push_back({&builder, builder.parameter(x.type())});
  return parameters;
}

Tensors add_tuple(Builder& builder, graph::Op op, std::span<const Tensor> operands,
                  std::span<const ArrayType> types) {
  return as_tensors(builder, builder.add_tuple(std::move(op), as_values(operands), types));
}

Tensors add_tuple(Builder& builder, graph::Op op, std::span<const Tensor> operands,
                  const graph::Function& region) {
  std::vector<ArrayType> types;
  for (graph::Value result : region.results) types.push_back(region.type(result));
  return add_tuple(builder, std::move(op), operands, types);
}

Tensor widened(Tensor x) {
  if (is_native(x.dtype()) || is_complex(x.dtype())) return x;
  return convert(x, is_float(x.dtype()) ? DType::kF32 : DType::kS8);
}

Tensor real_part(Tensor x) { return is_complex(x.dtype()) ? apply(Primitive::kReal, x) : x; }

Tensor conjugate(Tensor x) {
  if (!is_complex(x.dtype())) return x;
  return apply(Primitive::kComplex, real_part(x), -apply(Primitive::kImag, x));
}

}  // namespace pronghorn::stablehlo
