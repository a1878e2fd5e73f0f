#pragma once

#include <span>
#include <string_view>

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// Builds an operation's results. The importer checks them against their declared types.
using Lowering = Tensors (*)(Instruction&);

struct Rule {
  std::string_view name;
  Lowering lower;
};
using Rules = std::span<const Rule>;

// Each family of operations has a file of its own.
Rules check_rules();
Rules chlo_function_rules();
Rules chlo_rules();
Rules collective_rules();
Rules contraction_rules();
Rules control_flow_rules();
Rules convolution_rules();
Rules custom_call_rules();
Rules device_rules();
Rules dynamic_rules();
Rules einsum_rules();
Rules elementwise_rules();
Rules fft_rules();
Rules host_rules();
Rules indexing_rules();
Rules linear_algebra_rules();
Rules movement_rules();
Rules normalization_rules();
Rules random_rules();
Rules reduction_rules();
Rules select_and_scatter_rules();
Rules sort_rules();

// Throws UNIMPLEMENTED for an operation that has none.
Lowering rule_for(std::string_view op_name);

bool has_rule(Rules family, std::string_view op_name);

// Checks the operation's constraints, and applies its rule.
Tensors lower_plain(Instruction& op);
// As that, but also for bounded axes and quantized types, of which rules know nothing.
Tensors lower_instruction(Instruction& op);

// The rule of an operation that changes nothing.
inline Tensors pass_through(Instruction& op) { return op.operands(); }

}  // namespace pronghorn::stablehlo
