// Constants, and operations that move elements by a rule known when compiling.

#include <array>

#include "stablehlo/import/rules.h"
#include "stablehlo/import/window.h"

namespace pronghorn::stablehlo {
namespace {

Tensors lower_constant(Instruction& op) {
  op.result_type();  // An unsupported type is a better reason than its undecoded value.
  const auto& elements = op.attributes().get<Elements>("value");
  const ArrayType& type = elements.type->array;
  if (elements.is_splat() && !is_complex(type.dtype)) {
    return {constant(op.builder(), elements[0], type.shape)};
  }
  const Bytes& data = op.importer().constant_data(elements);
  if (!elements.is_splat()) return {constant(op.builder(), type, data)};
  return {broadcast(constant(op.builder(), {type.dtype, {}}, data), type.shape)};
}

Tensors lower_iota(Instruction& op) {
  return {iota(op.builder(), op.result_type(), op.attributes().integer("iota_dimension"))};
}

Tensors lower_broadcast_in_dim(Instruction& op) {
  return {broadcast(op.operand(0), op.result_type().shape,
                    op.attributes().integers("broadcast_dimensions"))};
}

Tensors lower_broadcast(Instruction& op) {
  const ArrayType& type = op.result_type();
  Dims axes = sequence(op.operand(0).rank());
  for (int64_t& axis : axes) axis += type.rank() - std::ssize(axes);
  return {broadcast(op.operand(0), type.shape, axes)};
}

Tensors lower_reshape(Instruction& op) { return {reshape(op.operand(0), op.result_type().shape)}; }

Tensors lower_transpose(Instruction& op) {
  return {transpose(op.operand(0), op.attributes().integers("permutation"))};
}

Tensors lower_reverse(Instruction& op) {
  return {reverse(op.operand(0), op.attributes().axes("dimensions", op.operand(0).rank()))};
}

Tensors lower_slice(Instruction& op) {
  const Dictionary& bounds = op.attributes();
  return {slice(op.operand(0), bounds.integers("start_indices"), bounds.integers("limit_indices"),
                bounds.integers("strides"))};
}

Tensors lower_concatenate(Instruction& op) {
  return {concatenate(op.operands(), op.attributes().integer("dimension"))};
}

Tensors lower_pad(Instruction& op) {
  const Tensor x = op.operand(0);
  const Dictionary& amounts = op.attributes();
  return {checked_pad(x, op.operand(1), amounts.integers("edge_padding_low", x.rank()),
                      amounts.integers("edge_padding_high", x.rank()),
                      amounts.integers("interior_padding", x.rank()))};
}

Tensors lower_get_dimension_size(Instruction& op) {
  const Tensor x = op.operand(0);
  const int64_t extent = x.extent(op.attributes().axis("dimension", x.rank()));
  return {constant(op.builder(), Scalar::of_int(DType::kS32, extent))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.broadcast", lower_broadcast},
    {"stablehlo.broadcast_in_dim", lower_broadcast_in_dim},
    {"stablehlo.concatenate", lower_concatenate},
    {"stablehlo.constant", lower_constant},
    {"stablehlo.get_dimension_size", lower_get_dimension_size},
    {"stablehlo.iota", lower_iota},
    {"stablehlo.pad", lower_pad},
    {"stablehlo.reshape", lower_reshape},
    {"stablehlo.reverse", lower_reverse},
    {"stablehlo.slice", lower_slice},
    {"stablehlo.transpose", lower_transpose},
});

}  // namespace

Rules movement_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
