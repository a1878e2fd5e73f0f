#include "transform/stencils.h"

#include <algorithm>

#include "base/hash_map.h"
#include "graph/rewriter.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// Copying less than this takes no time worth saving.
constexpr int64_t kLargeBytes = 16 << 10;
constexpr size_t kMaxSearched = 256;

}  // namespace

bool is_stencil_of(const Function& function, Value value, Value array) {
  const ArrayType& type = function.type(array);
  if (type.bytes() < kLargeBytes) return false;
  HashSet<Value> seen;
  for (Values pending = {value}; !pending.empty() && seen.size() < kMaxSearched;) {
    const Node& node = function[pending.back()];
    pending.pop_back();
    if (node.is<Dot>() || (is_tuple(node.op) && !node.is<Scatter>())) continue;
    if (node.is<View>() && node.operands[0] == array && 2 * node.type.size() >= type.size() &&
        node.type.size() < type.size()) {
      return true;
    }
    for (Value operand : node.operands) {
      if (operand >= array && seen.insert(operand).second) pending.push_back(operand);
    }
  }
  return false;
}

std::optional<Value> rebuild_interior(Builder& builder, const Function& source, Value scatter,
                                      const Values& operands) {
  const Node& node = source[scatter];
  const auto& [map, starts, clamps, combiner] = node.as<Scatter>();
  if (operands.size() != 2) return std::nullopt;
  const ArrayType type = builder.type(operands[0]);
  const ArrayType inner = builder.type(operands[1]);
  const AffineMap box{map.offsets, sequence(type.rank()), Dims(type.rank(), 1)};
  if (inner.rank() != type.rank() || map != box.canonical(inner.shape) ||
      2 * inner.size() < type.size() ||
      !is_stencil_of(source, node.operands[1], node.operands[0])) {
    return std::nullopt;
  }
  Value interior = operands[1];
  if (combiner) {
    const std::optional<Primitive> primitive = single_primitive(*combiner);
    if (!primitive) return std::nullopt;
    interior = builder.add(Elementwise{*primitive},
                           {builder.add(View{map}, {operands[0]}, inner), interior}, inner);
  }
  return builder.add(Pad{map.offsets, Dims(type.rank(), 0)}, {interior, operands[0]}, type);
}

Values add_doubled_loop(Builder& builder, While loop, Values operands) {
  const Region body = loop.body;
  const auto step = [&](Builder& where, Values& state) {
    std::ranges::copy(where.inline_call(*body, state), state.begin());
  };
  if (loop.trips % 2 != 0) step(builder, operands);
  Builder doubled;
  Values state = parameters_like(doubled, *body);
  step(doubled, state);
  step(doubled, state);
  state.resize(body->results.size());
  std::vector<ArrayType> types;
  for (Value value : state) types.push_back(doubled.type(value));
  loop.body = std::move(doubled).finish(state);
  loop.trips /= 2;
  return builder.add_tuple(std::move(loop), std::move(operands), types);
}

}  // namespace pronghorn::transform
