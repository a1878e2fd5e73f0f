#include "graph/builder.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "graph/folding.h"
#include "graph/ops.h"
#include "graph/rewriter.h"
#include "graph/verifier.h"

namespace pronghorn::graph {
namespace {

// Covers only the attributes that often tell nodes apart; equality decides.
size_t hash_node(const Node& node) {
  const size_t attributes = std::visit(
      Overloaded{
          [](const ScalarConstant& op) -> size_t { return op.value.bits; },
          [](const Constant& op) { return absl::HashOf(op.data.text().substr(0, 256)); },
          [](const Elementwise& op) { return static_cast<size_t>(op.primitive); },
          [](const View& op) { return absl::HashOf(op.map.offsets, op.map.axes, op.map.steps); },
          [](const Gather& op) { return absl::HashOf(op.map.offsets); },
          [](const Reduce& op) { return absl::HashOf(op.axes, op.combiner); },
          [](const Call& op) { return absl::HashOf(op.callee); },
          [](const auto&) -> size_t { return 0; },
      },
      node.op);
  return absl::HashOf(node.op.index(), attributes, node.operands, node.type);
}

}  // namespace

Value Builder::parameter(ArrayType type) {
  const Value value = function_.size();
  function_.nodes.push_back({Parameter{std::ssize(function_.parameters)}, {}, std::move(type)});
  function_.parameters.push_back(value);
  return value;
}

Value Builder::add(Op op, Values operands, ArrayType type) {
  PRONGHORN_CHECK(!is_tuple(op));
  Node node{std::move(op), std::move(operands), std::move(type), 0, location_};
  verify(function_, node, {&node.type, 1});
  if (node.type.size() == 0) return intern({Constant{}, {}, node.type}, {});
  if (node.is<Dot>() && function_.type(node.operands[0]).size() == 0) {
    return zeros(*this, node.type);
  }
  if (const auto* running = node.get_if<Cumulative>()) {
    if (node.type.shape[running->axis] == 1) return node.operands[0];
  }
  const std::optional<Value> folded =
      node.is<Elementwise>() ? fold_elementwise(*this, node) : fold_movement(*this, node);
  return folded ? *folded : intern(std::move(node), {});
}

Values Builder::add_tuple(Op op, Values operands, std::span<const ArrayType> types) {
  PRONGHORN_CHECK(is_tuple(op));
  const auto count = static_cast<uint32_t>(types.size());
  Node node{std::move(op), std::move(operands), {}, count, location_};
  verify(function_, node, types);
  if (std::optional<Values> folded = fold_tuple(*this, node, types)) return *std::move(folded);
  const Value tuple = intern(std::move(node), types);
  Values results;
  for (uint32_t i = 0; i < count; ++i) {
    results.push_back(types[i].size() == 0 ? zeros(*this, types[i]).value : result_of(tuple, i));
  }
  return results;
}

Value Builder::intern(Node node, std::span<const ArrayType> results) {
  const Value value = function_.size();
  if (has_effects(node.op)) {
    function_.has_effects = true;
  } else if (!node.is<Barrier>() || node.as<Barrier>().copies) {
    const auto [entry, is_new] = by_hash_.try_emplace(hash_node(node), value);
    if (!is_new) {
      const Value earlier = entry->second;
      const Node& other = function_[earlier];
      if (other.operands == node.operands && other.type == node.type && other.op == node.op &&
          (results.empty() || std::ranges::equal(result_types(function_, earlier), results))) {
        return earlier;
      }
      entry->second = value;
    }
  }
  function_.nodes.push_back(std::move(node));
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    function_.nodes.push_back({Result{i}, {value}, results[i], 0, location_});
  }
  return value;
}

Values Builder::inline_call(const Function& callee, std::span<const Value> arguments) {
  return replay(*this, callee, arguments, [&](Value value, Values operands) {
    return clone(*this, callee, value, callee[value].op, std::move(operands));
  });
}

Region Builder::finish(std::span<const Value> results) && {
  std::vector<Node>& nodes = function_.nodes;
  std::vector<bool> live(nodes.size());
  for (Value result : results) live[result] = true;
  for (Value value = function_.size(); value-- > 0;) {
    const Node& node = nodes[value];
    if (!live[value] && !node.is<Parameter>() && !has_effects(node.op)) continue;
    std::fill_n(live.begin() + value, 1 + node.result_count, true);
    for (Value operand : node.operands) live[operand] = true;
  }

  std::vector<Value> renamed(nodes.size());
  Value kept = 0;
  for (Value value = 0; value < nodes.size(); ++value) {
    if (!live[value]) continue;
    for (Value& operand : nodes[value].operands) operand = renamed[operand];
    if (kept != value) nodes[kept] = std::move(nodes[value]);
    renamed[value] = kept++;
  }
  nodes.resize(kept);
  for (Value& parameter : function_.parameters) parameter = renamed[parameter];
  for (Value result : results) function_.results.push_back(renamed[result]);
  return std::make_shared<const Function>(std::move(function_));
}

}  // namespace pronghorn::graph
