// Operations that take their shapes as operands, where those can be worked out when compiling.

#include <array>

#include "stablehlo/import/known_values.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/window.h"

namespace pronghorn::stablehlo {
namespace {

// The result's declared shape is a promise, so the operand need not be known.
Dims result_shape(Instruction& op, Tensor extents) {
  const Type& declared = op.declared_result();
  const bool is_promised = declared.kind != Type::Kind::kUnshaped && !known_integers(extents);
  if (is_promised) return declared.as_array().shape;
  Dims shape = required_integers(extents, declared.array.rank(), "extents");
  check_shape(shape);
  return shape;
}

Tensors lower_reshape(Instruction& op) {
  return {reshape(op.operand(0), result_shape(op, op.operand(1)))};
}

Tensors lower_broadcast(Instruction& op) {
  return {broadcast(op.operand(0), result_shape(op, op.operand(1)),
                    op.attributes().integers("broadcast_dimensions"))};
}

Tensors lower_iota(Instruction& op) {
  return {iota(op.builder(), {op.result_dtype(), result_shape(op, op.operand(0))},
               op.attributes().integer("iota_dimension"))};
}

Tensors lower_pad(Instruction& op) {
  const Tensor x = op.operand(0);
  const auto amounts = [&](size_t i) {
    return required_integers(op.operand(i), x.rank(), "amounts");
  };
  return {checked_pad(x, op.operand(1), amounts(2), amounts(3), amounts(4))};
}

// JAX writes a dynamic slice of known sizes as limits = starts + sizes.
Tensor sizes_between(Tensor starts, Tensor limits) {
  const graph::Node& node = limits.builder->node(limits);
  for (int i = 0; i < 2 && node.is(Primitive::kAdd); ++i) {
    if (node.operands[i] == starts.value) return {limits.builder, node.operands[1 - i]};
  }
  return limits - starts;
}

Tensors lower_slice(Instruction& op) {
  const Tensor x = op.operand(0);
  const Tensor starts = op.operand(1);
  require(starts.shape() == Dims{x.rank()}, "it needs a start for each axis");
  const Dims strides = required_integers(op.operand(3), x.rank(), "strides");
  require(std::ranges::all_of(strides, [](int64_t stride) { return stride > 0; }),
          "its strides must be positive");
  const Tensor sizes = sizes_between(starts, op.operand(2));
  const Dims shape = result_shape(op, (sizes + op.operand(3) - 1) / op.operand(3));
  require(shape.size() == strides.size(), "its result must have its operand's rank");
  Dims window;
  Tensors corner;
  for (int64_t a = 0; a < x.rank(); ++a) {
    require(shape[a] <= ceil_div(x.extent(a), strides[a]), "the slice is larger than its operand");
    window.push_back(shape[a] == 0 ? 0 : (shape[a] - 1) * strides[a] + 1);
    corner.push_back(index_axis(starts, 0, a));
  }
  return {slice(dynamic_slice(x, corner, window), Dims(x.rank(), 0), window, strides)};
}

Tensors lower_convolution(Instruction& op) {
  const Dims amounts = required_integers(op.operand(2), 2 * (op.operand(0).rank() - 2), "paddings");
  const Type type = Type::tensor(Type::element(DType::kS64), {std::ssize(amounts)});
  const Attribute padding = {Elements{
      &type, {reinterpret_cast<const char*>(amounts.data()), sizeof(int64_t) * amounts.size()}}};
  Operation syntax = {.name = "stablehlo.convolution"};
  syntax.attributes.add("padding", padding);
  for (const auto& [name, value] : op.attributes().entries()) syntax.attributes.add(name, *value);
  Instruction plain = op.as(syntax);
  return rule_for(syntax.name)(plain);
}

// Without a bound the result is just a slice.
Tensors lower_set_dimension_size(Instruction& op) {
  const Tensor x = op.operand(0);
  const int64_t axis = op.attributes().axis("dimension", x.rank());
  return {slice_axis(x, axis, 0, required_integers(op.operand(1), 1, "sizes")[0])};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.dynamic_broadcast_in_dim", lower_broadcast},
    {"stablehlo.dynamic_conv", lower_convolution},
    {"stablehlo.dynamic_iota", lower_iota},
    {"stablehlo.dynamic_pad", lower_pad},
    {"stablehlo.dynamic_reshape", lower_reshape},
    {"stablehlo.real_dynamic_slice", lower_slice},
    {"stablehlo.set_dimension_size", lower_set_dimension_size},
});

}  // namespace

Rules dynamic_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
