#include "stablehlo/import/quantized.h"

#include <array>
#include <deque>

namespace pronghorn::stablehlo {
namespace {

// Those that work on the integers. What computes in them is their regions.
// clang-format off
constexpr auto kMovers = std::to_array<std::string_view>({
    "all_gather", "all_to_all", "bitcast_convert", "broadcast", "broadcast_in_dim",
    "collective_broadcast", "collective_permute", "concatenate", "constant", "custom_call",
    "dynamic_broadcast_in_dim", "dynamic_gather", "dynamic_pad", "dynamic_reshape",
    "dynamic_slice", "dynamic_update_slice", "gather", "get_dimension_size", "infeed", "map",
    "outfeed", "pad", "real_dynamic_slice", "recv", "reshape", "reverse", "send", "slice",
    "sort", "torch_index_select", "transpose"});
// clang-format on

// A scale or a zero point for each element of x.
template <typename T>
Tensor parameters(Tensor x, const Quantization& quantization, const std::vector<T>& values,
                  DType dtype) {
  const ArrayType type = {std::is_integral_v<T> ? DType::kS64 : DType::kF64, {std::ssize(values)}};
  const Tensor all =
      convert(constant(*x.builder, type, Bytes(std::as_bytes(std::span(values)))), dtype);
  if (!quantization.axis) return broadcast(reshape(all, {}), x.shape());
  const int64_t axis = *quantization.axis;
  require(axis >= 0 && axis < x.rank() && x.extent(axis) == std::ssize(values),
          "{} scales do not fit axis {} of {}", values.size(), axis, to_string(x.type()));
  return broadcast(all, x.shape(), {axis});
}

Tensor dequantize(Tensor x, const Quantization& quantization) {
  const DType wide = bit_width(x.dtype()) < 32 ? DType::kS32 : DType::kS64;
  const Tensor steps =
      convert(x, wide) - parameters(x, quantization, quantization.zero_points, wide);
  return convert(steps, quantization.expressed) *
         parameters(x, quantization, quantization.scales, quantization.expressed);
}

// The clamp follows the rounding, since a narrow float may not hold the ends of the range.
Tensor quantize(Tensor x, const Type& type) {
  const Quantization& quantization = *type.quantization;
  x = convert(x, quantization.expressed);
  const Tensor steps = x / parameters(x, quantization, quantization.scales, x.dtype()) +
                       parameters(x, quantization, quantization.zero_points, x.dtype());
  const Tensor stored = convert(apply(Primitive::kRoundEven, steps), type.array.dtype);
  return min(max(stored, quantization.lowest), quantization.highest);
}

// A combiner may accumulate in a wider type than its inputs have. It is then the results' type.
Tensors lower_combining(Instruction& op) {
  Leaves targets;
  for (const Type* result : op.declared_results()) {
    if (result->quantization != nullptr) targets.push_back(result);
  }
  Tensors operands;
  size_t count = 0;
  for (const Type* declared : op.declared_operands()) {
    Tensor& x = operands.emplace_back(op.operand(operands.size()));
    if (declared->quantization == nullptr || targets.empty()) continue;
    const Type& target = *targets[count++ % targets.size()];
    if (*target.quantization != *declared->quantization) {
      x = quantize(dequantize(x, *declared->quantization), target);
    }
  }
  Instruction promoted = op.with(std::move(operands));
  return lower_plain(promoted);
}

}  // namespace

Tensors lower_quantized(Instruction& op) {
  const std::string_view name = op.syntax().name;
  if (contains(kMovers, name.substr(name.find('.') + 1)) || !name.starts_with("stablehlo.")) {
    return lower_plain(op);
  }
  if (!op.syntax().regions.empty()) return lower_combining(op);

  Tensors operands;
  for (const Type* declared : op.declared_operands()) {
    const Tensor x = op.operand(operands.size());
    operands.push_back(declared->quantization ? dequantize(x, *declared->quantization) : x);
  }
  std::deque<Type> expressed;
  Leaves results;
  for (const Type* declared : op.declared_results()) {
    Type& type = expressed.emplace_back(*declared);
    if (type.quantization != nullptr) type.array.dtype = type.quantization->expressed;
    results.push_back(&type);
  }
  Instruction on_floats = op.with(std::move(operands), results);
  Tensors arrays = lower_plain(on_floats);
  for (size_t i = 0; i < std::min(arrays.size(), results.size()); ++i) {
    const Type& declared = *op.declared_results()[i];
    if (declared.quantization != nullptr) arrays[i] = quantize(arrays[i], declared);
  }
  return arrays;
}

}  // namespace pronghorn::stablehlo
