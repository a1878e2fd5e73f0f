#include "transform/split_scatter.h"

#include <algorithm>

#include "graph/ops.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// In elements, the least that is worth threads.
constexpr int64_t kManyUpdates = 32768;
constexpr int64_t kMaxParts = 8;
// Successive updates of one element wait for each other: 2.0 ns each for sorted indices, and 0.75
// when they take turns between this many arrays (Zen 3).
constexpr int64_t kTurns = 4;
// Filling and combining those arrays must be a small part of the work.
constexpr int64_t kUpdatesPerElement = 16;
constexpr int64_t kLeastUpdatesInTurns = 128;

struct Split {
  int64_t parts = 1;  // of the updates' first axis, for threads
  bool takes_turns = false;
};

Split choose_split(const Scatter& scatter, const ArrayType& target, const ArrayType& updates) {
  Split split;
  if (updates.rank() == 0 || target.size() == 0) return split;
  const int64_t per_element = updates.size() / target.size();
  if (updates.size() >= kManyUpdates && scatter.map.steps[0] == 0) {
    const int64_t most = std::min(kMaxParts, per_element / 2);
    while (2 * split.parts <= most && updates.shape[0] % (2 * split.parts) == 0) split.parts *= 2;
  }
  split.takes_turns = scatter.map.steps.back() == 0 &&
                      updates.shape.back() >= kLeastUpdatesInTurns &&
                      per_element >= kUpdatesPerElement * split.parts;
  return split;
}

// Gives the scatter's target a first axis, along which nothing moves yet.
void add_first_axis(Scatter& scatter) {
  for (int64_t& axis : scatter.map.axes) axis += axis == AffineMap::kBroadcast ? 0 : 1;
  for (int64_t& axis : scatter.starts.axes) ++axis;
  scatter.map.offsets = join({{0}}, scatter.map.offsets);
}

}  // namespace

bool is_worth_splitting(const Function& function, const Node& node) {
  const auto* scatter = node.get_if<Scatter>();
  if (scatter == nullptr || !scatter->combiner || scatter->starts.axes.empty()) return false;
  const ArrayType& updates = function.type(node.operands[1]);
  const auto primitive = single_primitive(*scatter->combiner);
  if (!primitive || !info(*primitive).commutative || !right_identity(*primitive, updates.dtype))
    return false;
  const Split split = choose_split(*scatter, function.type(node.operands[0]), updates);
  return split.parts > 1 || split.takes_turns;
}

Value add_split_scatter(Builder& builder, Scatter scatter, Values operands) {
  const Tensor initial{&builder, operands[0]};
  const Primitive primitive = *single_primitive(*scatter.combiner);
  const Scalar identity = *right_identity(primitive, initial.dtype());
  const Split split = choose_split(scatter, initial.type(), builder.type(operands[1]));
  ArrayType type = initial.type();
  Dims shape = builder.shape(operands[1]);
  if (split.parts > 1) {
    shape[0] /= split.parts;
    shape = join({{split.parts}}, shape);
    for (Value& operand : std::span(operands).subspan(1))
      operand = reshape({&builder, operand}, shape);
  }
  if (split.takes_turns) {
    add_first_axis(scatter);
    type.shape = join({{kTurns}}, type.shape);
    scatter.starts.axes.push_back(0);
    scatter.starts.limits.push_back(kTurns - 1);
    operands.push_back(iota(builder, {DType::kS32, shape}, std::ssize(shape) - 1) & (kTurns - 1));
  }
  if (split.parts > 1) {
    add_first_axis(scatter);
    type.shape = join({{split.parts}}, type.shape);
    scatter.map.axes = join({{0}}, scatter.map.axes);
    scatter.map.steps = join({{1}}, scatter.map.steps);
  }
  operands[0] = constant(builder, identity, type.shape);
  const Tensor all{&builder, builder.add_tuple(scatter, operands, {&type, 1})[0]};
  return apply(
      primitive, initial,
      reduce(primitive, all, constant(builder, identity), sequence(type.rank() - initial.rank())));
}

}  // namespace pronghorn::transform
