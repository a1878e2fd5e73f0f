#include "stablehlo/import/rules.h"

#include <algorithm>

#include "base/hash_map.h"
#include "stablehlo/import/bounded.h"
#include "stablehlo/import/constraints.h"
#include "stablehlo/import/quantized.h"

namespace pronghorn::stablehlo {

Lowering rule_for(std::string_view op_name) {
  // Never destroyed, because another thread may be compiling while the process exits.
  static const auto* const kLowerings = [] {
    auto* lowerings = new HashMap<std::string_view, Lowering>;
    for (Rules family : {check_rules(),
                         chlo_function_rules(),
                         chlo_rules(),
                         collective_rules(),
                         contraction_rules(),
                         control_flow_rules(),
                         convolution_rules(),
                         custom_call_rules(),
                         device_rules(),
                         dynamic_rules(),
                         einsum_rules(),
                         elementwise_rules(),
                         fft_rules(),
                         host_rules(),
                         indexing_rules(),
                         linear_algebra_rules(),
                         movement_rules(),
                         normalization_rules(),
                         random_rules(),
                         reduction_rules(),
                         select_and_scatter_rules(),
                         sort_rules()}) {
      for (const Rule& rule : family) lowerings->emplace(rule.name, rule.lower);
    }
    return lowerings;
  }();
  const auto found = kLowerings->find(op_name);
  if (found == kLowerings->end()) fail(Code::kUnimplemented, "this operation is not supported");
  return found->second;
}

bool has_rule(Rules family, std::string_view op_name) {
  return std::ranges::find(family, op_name, &Rule::name) != family.end();
}

Tensors lower_plain(Instruction& op) {
  check_constraints(op);
  return rule_for(op.syntax().name)(op);
}

Tensors lower_instruction(Instruction& op) {
  const std::string_view name = op.syntax().name;
  bool is_bounded = false;
  bool is_quantized = false;
  for (const Leaves& leaves : {op.declared_operands(), op.declared_results()}) {
    for (const Type* leaf : leaves) {
      is_bounded |= !leaf->bounded_axes.empty();
      is_quantized |= leaf->quantization != nullptr;
    }
  }
  // Control flow passes values on, whatever they consist of.
  if ((!is_bounded && !is_quantized) || has_rule(control_flow_rules(), name) ||
      name == "stablehlo.composite") {
    return lower_plain(op);
  }
  if (is_bounded && is_quantized) {
    fail(Code::kUnimplemented, "quantized types with bounded dynamic shapes are not supported");
  }
  return is_bounded ? lower_bounded(op) : lower_quantized(op);
}

}  // namespace pronghorn::stablehlo
