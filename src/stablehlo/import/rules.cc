#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {

Lowering rule_for(std::string_view op_name) {
  // Never destroyed, because another thread may be compiling while the process exits.
  static const auto* const kLowerings = [] {
    auto* lowerings = new absl::flat_hash_map<std::string_view, Lowering>;
    for (Rules family :
         {contraction_rules(), control_flow_rules(), convolution_rules(), custom_call_rules(),
          device_rules(), elementwise_rules(), indexing_rules(), linear_algebra_rules(),
          movement_rules(), normalization_rules(), random_rules(), reduction_rules(),
          select_and_scatter_rules(), sort_rules()}) {
      for (const Rule& rule : family) lowerings->emplace(rule.name, rule.lower);
    }
    return lowerings;
  }();
  const auto found = kLowerings->find(op_name);
  if (found == kLowerings->end()) fail(Code::kUnimplemented, "this operation is not supported");
  return found->second;
}

}  // namespace pronghorn::stablehlo
