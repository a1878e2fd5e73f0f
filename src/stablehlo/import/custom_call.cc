// Operations named by a string: composites and custom calls. Those that we know become graph ops.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "maths/special_functions.h"
#include "stablehlo/import/async_collectives.h"
#include "stablehlo/import/devices.h"
#include "stablehlo/import/foreign_call.h"
#include "stablehlo/import/lapack.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"
#include "stablehlo/import/sort.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;

// By their names in CHLO and MHLO.
constexpr auto kRealFunctions = std::to_array<std::pair<std::string_view, Primitive>>({
    {"acos", kAcos},
    {"acosh", kAcosh},
    {"asin", kAsin},
    {"asinh", kAsinh},
    {"atanh", kAtanh},
    {"cosh", kCosh},
    {"erf", kErf},
    {"sinh", kSinh},
    {"tan", kTan},
});

std::optional<Tensors> lower_known_function(Instruction& op, std::string_view name) {
  if (!name.starts_with("chlo.") && !name.starts_with("mhlo.")) return std::nullopt;
  name.remove_prefix(name.find('.') + 1);
  if (op.operands().size() != 1 || is_complex(op.operand(0).dtype())) return std::nullopt;
  if (name == "top_k" || name == "topk") {
    const Dims& shape = op.result_type().shape;
    return top_k(op.operand(0), shape.empty() ? 0 : shape.back());
  }
  for (const auto& [known, primitive] : kRealFunctions) {
    if (name == known) return Tensors{apply(primitive, op.operand(0))};
  }
  return std::nullopt;
}

Tensors lower_composite(Instruction& op) {
  if (auto results = lower_known_function(op, op.attributes().text("name"))) {
    return *std::move(results);
  }
  return op.call(op.attributes().text("decomposition"));
}

// The exact answer is also an approximate one. The operands are (arrays..., initial values...).
Tensors lower_approx_top_k(Instruction& op) {
  const auto& comparators = op.attributes().get<Attribute::List>("called_computations");
  require(comparators.size() == 1, "it needs one comparator");
  const Region comparator = as_scalar_function(
      op.importer().function(comparators[0]->as<std::string_view>("comparator")));
  const int64_t rank = op.operand(0).rank();
  const int64_t axis = backend_config(op).axis("reduction_dim", rank);
  require(op.result_type().rank() == rank, "its results must have its operands' rank");
  return sort_prefix(op.operands_from(0).first(op.operands().size() / 2), axis, *comparator,
                     op.result_type().shape[axis]);
}

Tensors lower_fresh_buffer(Instruction& op) { return {zeros(op.builder(), op.result_type())}; }

// These say where or how an array is stored, which on one CPU changes nothing.
constexpr auto kTargets = std::to_array<Rule>({
    {"AllocateBuffer", lower_fresh_buffer},
    {"ApproxTopK", lower_approx_top_k},
    {"CreateBuffer", lower_fresh_buffer},
    {"LayoutConstraint", pass_through},
    {"MoveToDevice", pass_through},
    {"MoveToHost", pass_through},
    {"Pin", pass_through},
    {"SPMDFullToShardShape", lower_full_to_shard},
    {"SPMDShardToFullShape", lower_shard_to_full},
    {"Sharding", lower_hlo_constraint},
    {"Unpin", pass_through},
    {"annotate_device_placement", pass_through},
});

Tensors lower_lgamma(Instruction& op) { return {maths::lgamma(op.operand(0))}; }

// At zero jaxlib gives the limit from that side, where CHLO gives NaN.
Tensors lower_digamma(Instruction& op) {
  const Tensor x = op.operand(0);
  const Tensor elsewhere = maths::digamma(x);
  return {select(equal(x, 0), -1 / x, elsewhere)};
}

// jaxlib has handlers for these, but as formulas they fuse and take vectors.
constexpr auto kFunctionTargets = std::to_array<Rule>({
    {"cpu_digamma_ffi", lower_digamma},
    {"cpu_lgamma_ffi", lower_lgamma},
});

Tensors lower_custom_call(Instruction& op) {
  const std::string_view target = op.attributes().text("call_target_name");
  for (Rules family :
       {Rules(kTargets), Rules(kFunctionTargets), async_collective_targets(), check_rules()}) {
    const auto rule = std::ranges::find(family, target, &Rule::name);
    if (rule != family.end()) return rule->lower(op);
  }
  if (auto results = lower_known_function(op, target)) return *std::move(results);
  if (auto results = lower_lapack_call(op, target)) return *std::move(results);
  return lower_foreign_call(op);
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.composite", lower_composite},
    {"stablehlo.custom_call", lower_custom_call},
});

}  // namespace

Rules custom_call_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
