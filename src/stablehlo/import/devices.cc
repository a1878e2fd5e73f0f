// Collectives and sharding annotations, for a program that has one device.

#include <array>

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

Tensors lower_zero(Instruction& op) { return {zeros(op.builder(), op.result_type())}; }

Tensors lower_nothing(Instruction& /*op*/) { return {}; }

Tensors lower_body(Instruction& op) { return op.inline_region(0, op.operands()); }

// A reduction over one device may still widen its operands.
Tensors lower_collective(Instruction& op) {
  Tensors results;
  for (Tensor x : op.operands())
    results.push_back(convert(x, op.result_type(results.size()).dtype));
  return results;
}

// A device that nobody sends to gets zeros.
Tensors lower_collective_permute(Instruction& op) {
  const Dims pairs = op.attributes().integers("source_target_pairs");
  if (pairs.empty()) return lower_zero(op);
  if (pairs != Dims{0, 0}) fail(Code::kUnimplemented, "it names more than one device");
  return op.operands();
}

constexpr auto kRules = std::to_array<Rule>({
    {"builtin.unrealized_conversion_cast", pass_through},
    {"sdy.all_gather", pass_through},
    {"sdy.all_reduce", pass_through},
    {"sdy.all_slice", pass_through},
    {"sdy.all_to_all", pass_through},
    {"sdy.collective_permute", pass_through},
    {"sdy.manual_computation", lower_body},
    {"sdy.named_computation", lower_body},
    {"sdy.propagation_barrier", pass_through},
    {"sdy.reduce_scatter", pass_through},
    {"sdy.replicated_to_unreduced", pass_through},
    {"sdy.reshard", pass_through},
    {"sdy.sharded_to_unreduced", pass_through},
    {"sdy.sharding_constraint", pass_through},
    {"sdy.sharding_group", lower_nothing},
    {"stablehlo.all_gather", pass_through},
    {"stablehlo.all_reduce", lower_collective},
    {"stablehlo.all_to_all", pass_through},
    {"stablehlo.collective_broadcast", pass_through},
    {"stablehlo.collective_permute", lower_collective_permute},
    {"stablehlo.partition_id", lower_zero},
    {"stablehlo.reduce_scatter", lower_collective},
    {"stablehlo.replica_id", lower_zero},
});

}  // namespace

Rules device_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
