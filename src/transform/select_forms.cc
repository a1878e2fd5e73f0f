#include "transform/select_forms.h"

#include <algorithm>

#include "graph/rewriter.h"
#include "transform/guarded_updates.h"
#include "transform/pieces.h"
#include "transform/products.h"
#include "transform/stencils.h"

namespace pronghorn::transform {
namespace {

using namespace graph;
using enum Primitive;

// For each value of a loop's body, the longest chain of operations that leads to it from the floats
// of the state, or 0 if none does.
std::vector<int> distances_from_state(const Function& body) {
  std::vector<int> distances(body.size());
  for (Value state : std::span(body.parameters).first(body.results.size()))
    distances[state] = is_float(body.type(state).dtype) ? 1 : 0;
  for (Value value = 0; value < body.size(); ++value) {
    for (Value operand : body[value].operands) {
      if (distances[operand] > 0)
        distances[value] = std::max(distances[value], distances[operand] + 1);
    }
  }
  return distances;
}

class Selector : public Rewriter {
 public:
  explicit Selector(bool optimises) : optimises_(optimises) {}

 private:
  bool enter(const Function& source) override {
    uses_ = count_uses(source);
    distances_ =
        is_loop_body(source) ? distances_from_state(source) : std::vector<int>(source.size());
    // A combiner stays as it is, since its shape tells the scheduler what it is.
    return source.size() > 3 || std::ranges::any_of(source.nodes, [](const Node& node) {
             return node.is<Dot>() || node.is<Cumulative>();
           });
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    const Node& node = source[value];
    const auto operand = [&](size_t i) { return Tensor{&builder, operands[i]}; };
    if (const auto* axes = node.get_if<Dot>()) {
      const DType dtype = node.type.dtype;
      const Tensor lhs = narrowest(operand(0), dtype);
      const Tensor rhs = narrowest(operand(1), dtype);
      if (suits_routine(lhs.type(), rhs.type(), *axes, dtype)) return {dot(lhs, rhs, *axes, dtype)};
      return {expand_product(operand(0), operand(1), *axes, node.type)};
    }
    if (auto* running = std::get_if<Cumulative>(&op); running != nullptr && running->reverse) {
      const Dims axes = {running->axis};
      running->reverse = false;
      return {reverse({&builder, builder.add(op, {reverse(operand(0), axes)}, node.type)}, axes)};
    }
    for (size_t i = 1; optimises_ && node.is(kSelect) && i <= 2; ++i) {
      const int updates = count_private_updates(source, node.operands[i]);
      if (const auto guarded = guard_updates(builder, operands, i, updates)) return {*guarded};
    }
    if (optimises_ && node.is<Scatter>()) {
      if (const auto rebuilt = rebuild_interior(builder, source, value, operands))
        return {*rebuilt};
    }
    if (optimises_ && node.is<Concatenate>()) {
      if (const auto rows = gather_rows(builder, operands, node.as<Concatenate>().axis, node.type))
        return {*rows};
    }
    if (optimises_ && (node.is(kAdd) || node.is(kSub))) {
      const auto is_private = [&](size_t i) { return uses_[node.operands[i]] == 1; };
      if (node.is(kAdd) && is_private(0) && is_private(1)) {
        if (const auto joined = add_disjoint_pieces(operand(0), operand(1))) return {*joined};
      }
      // The product that is ready last is fused, since the next trip waits for it.
      const size_t later = distances_[node.operands[0]] > distances_[node.operands[1]] ? 0 : 1;
      for (size_t i : {later, 1 - later}) {
        if (!is_float(node.type.dtype) || !is_private(i) || !builder.node(operands[i]).is(kMul))
          continue;
        const Values factors = builder.node(operands[i]).operands;
        const Tensor scale{&builder, factors[1]};
        const bool subtracts = node.is(kSub);
        return {apply(kMulAdd, {&builder, factors[0]}, subtracts && i == 1 ? -scale : scale,
                      subtracts && i == 0 ? -operand(1) : operand(1 - i))};
      }
    }
    return clone(builder, source, value, std::move(op), std::move(operands));
  }

  int count_private_updates(const Function& source, Value value) const {
    constexpr int kMaxUpdates = 64;
    int count = 0;
    for (; count < kMaxUpdates && uses_[value] == 1 && source[value].is<Result>(); ++count) {
      const Node& tuple = source[source[value].operands[0]];
      if (!tuple.is<Scatter>()) break;
      value = tuple.operands[0];
    }
    return count;
  }

  bool optimises_;
  std::vector<uint32_t> uses_;
  std::vector<int> distances_;
};

}  // namespace

Region select_forms(const Region& main, bool optimises) { return Selector(optimises).run(main); }

}  // namespace pronghorn::transform
