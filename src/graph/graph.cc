#include "graph/graph.h"

#include <algorithm>
#include <array>

#include "base/overloaded.h"

namespace pronghorn::graph {

std::string_view op_name(const Op& op) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"parameter",  "scalar",  "constant",   "iota",        "elementwise", "barrier",
       "view",       "reshape", "gather",     "concatenate", "pad",         "dot",
       "cumulative", "scatter", "reduce",     "library",     "while",       "case",
       "call",       "tiled",   "annotation", "manual",      "collective",  "result"});
  static_assert(kNames.size() == std::variant_size_v<Op>);
  if (const auto* elementwise = std::get_if<Elementwise>(&op)) {
    return info(elementwise->primitive).name;
  }
  return kNames[op.index()];
}

bool is_tuple(const Op& op) {
  return std::visit([]<typename T>(const T&) { return requires { T::kIsTuple; }; }, op);
}

bool has_effects(const Op& op) {
  if (const auto* library = std::get_if<Library>(&op)) return library->has_effects;
  if (const auto* annotation = std::get_if<Annotation>(&op)) return annotation->is_kept;
  return std::ranges::any_of(regions(op), [](const Region& region) { return region->has_effects; });
}

absl::InlinedVector<Region*, 2> regions(Op& op) {
  absl::InlinedVector<Region*, 2> found;
  std::visit(Overloaded{
                 [&](Scatter& scatter) {
                   if (scatter.combiner) found = {&scatter.combiner};
                 },
                 [&](Reduce& reduce) { found = {&reduce.combiner}; },
                 [&](While& loop) { found = {&loop.condition, &loop.body}; },
                 [&](Case& choice) {
                   for (Region& branch : choice.branches) found.push_back(&branch);
                 },
                 [&](Call& call) { found = {&call.callee}; },
                 [&](Tiled& tiled) { found = {&tiled.body}; },
                 [&](Manual& manual) { found = {&manual.body}; },
                 [](auto&) {},
             },
             op);
  return found;
}

absl::InlinedVector<Region, 2> regions(const Op& op) {
  absl::InlinedVector<Region, 2> found;
  for (const Region* region : regions(const_cast<Op&>(op))) found.push_back(*region);
  return found;
}

std::vector<uint32_t> count_uses(const Function& function) {
  std::vector<uint32_t> uses(function.size());
  for (const Node& node : function.nodes) {
    for (Value operand : node.operands) ++uses[operand];
  }
  for (Value result : function.results) ++uses[result];
  return uses;
}

std::optional<Scalar> splat_value(const Function& function, Value value) {
  if (function[value].is<View>()) value = function[value].operands[0];
  if (const auto* constant = function[value].get_if<ScalarConstant>()) return constant->value;
  return std::nullopt;
}

bool is_arbitrary(const Function& function, Value value) {
  if (function[value].is<View>()) value = function[value].operands[0];
  return function[value].is<ScalarConstant>() && function[value].as<ScalarConstant>().is_arbitrary;
}

std::optional<Primitive> single_primitive(const Function& combiner) {
  if (combiner.parameters.size() != 2 || combiner.results.size() != 1) return std::nullopt;
  const Node& node = combiner[combiner.results[0]];
  const auto* elementwise = node.get_if<Elementwise>();
  if (elementwise == nullptr) return std::nullopt;
  const Values swapped = {combiner.parameters[1], combiner.parameters[0]};
  if (node.operands == combiner.parameters ||
      (node.operands == swapped && info(elementwise->primitive).commutative)) {
    return elementwise->primitive;
  }
  return std::nullopt;
}

}  // namespace pronghorn::graph
