#include "transform/counted_loop.h"

#include <algorithm>

#include "base/hash_map.h"
#include "graph/ops.h"
#include "graph/rewriter.h"
#include "transform/deferred_sums.h"
#include "transform/stencils.h"

namespace pronghorn::transform {
namespace {

using namespace graph;
using enum Primitive;

// An integer that is `first` on the first trip, and changes by `step` on each.
struct Progression {
  int64_t first;
  int64_t step;
};

// Rebuilds a loop's body while following which of its values are progressions.
class BodyRewriter {
 public:
  BodyRewriter(const Function& body, const CountedLoop& count) : body_(body), count_(count) {}

  Region run() {
    const Values parameters = parameters_like(builder_, body_);
    known_[parameters[count_.counter]] = {count_.first, 1};
    const Values results = replay(builder_, body_, parameters, [&](Value value, Values operands) {
      return rewrite(value, std::move(operands));
    });
    return std::move(builder_).finish(results);
  }

  // The parameters of which the trips together replace every element.
  const Values& swept() const { return swept_; }

 private:
  std::optional<Progression> progression(Value value) const {
    const Node& node = builder_.node(value);
    if (node.is<View>()) return progression(node.operands[0]);
    if (const auto* scalar = node.get_if<ScalarConstant>(); scalar && is_signed(node.type.dtype)) {
      return checked({scalar->value.to_int(), 0});
    }
    const auto found = known_.find(value);
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  }

  std::pair<int64_t, int64_t> range(Progression p) const {
    const int64_t last = p.first + p.step * (count_.trips - 1);
    return {std::min(p.first, last), std::max(p.first, last)};
  }

  // Nothing if it might overflow an s32.
  std::optional<Progression> checked(Progression p) const {
    const auto fits = [](int64_t x) { return x > INT32_MIN && x <= INT32_MAX; };
    if (fits(p.first) && fits(p.step) && fits(range(p).first) && fits(range(p).second)) return p;
    return std::nullopt;
  }

  bool are_valid(const Starts& starts, const Values& operands) const {
    const auto* start = operands.end() - starts.limits.size();
    return std::ranges::all_of(starts.limits, [&](int64_t limit) {
      const std::optional<Progression> p = progression(*start++);
      return limit == 0 || (p && range(*p).first >= 0 && range(*p).second <= limit);
    });
  }

  bool sweeps(const Scatter& scatter, const Values& operands) const {
    if (scatter.combiner || operands.size() != 3 || !scatter.starts.are_valid) return false;
    const std::optional<Progression> p = progression(operands[2]);
    Dims slab = builder_.shape(operands[0]);
    return p && std::abs(p->step) == 1 &&
           std::exchange(slab[scatter.starts.axes[0]], 1) == count_.trips &&
           slab == builder_.shape(operands[1]) &&
           scatter.map == AffineMap::identity(std::ssize(slab)).canonical(slab);
  }

  Values rewrite(Value value, Values operands) {
    const Node& node = body_[value];
    Op op = node.op;
    if (auto* gather = std::get_if<Gather>(&op))
      gather->starts.are_valid |= are_valid(gather->starts, operands);
    if (auto* scatter = std::get_if<Scatter>(&op)) {
      scatter->starts.are_valid |= scatter->clamps && are_valid(scatter->starts, operands);
      if (sweeps(*scatter, operands)) swept_.push_back(result_of(value, 0));
    }
    const bool is_scalar_op = node.is<Elementwise>() && node.type.rank() == 0;
    const auto x = is_scalar_op ? progression(operands.front()) : std::nullopt;
    const auto y = x ? progression(operands.back()) : std::nullopt;
    if (y && (node.is(kLt) || node.is(kLe))) {
      const auto [least, greatest] = range({y->first - x->first, y->step - x->step});
      const int64_t needed = node.is(kLt) ? 1 : 0;
      if (least >= needed || greatest < needed)
        return {full(builder_, node.type, least >= needed ? 1 : 0)};
    }
    Values results = clone(builder_, body_, value, std::move(op), std::move(operands));
    if (!y || !is_signed(node.type.dtype) || bit_width(node.type.dtype) < 32) return results;
    std::optional<Progression> p;
    if (node.is(kConvert)) p = x;
    if (node.is(kAdd)) p = checked({x->first + y->first, x->step + y->step});
    if (node.is(kSub)) p = checked({x->first - y->first, x->step - y->step});
    if (node.is(kMul) && y->step == 0) p = checked({x->first * y->first, x->step * y->first});
    if (p) known_[results[0]] = *p;
    return results;
  }

  const Function& body_;
  CountedLoop count_;
  Builder builder_;
  HashMap<Value, Progression> known_;
  Values swept_;
};

bool runs_a_stencil(const Function& body) {
  constexpr Value kMaxDoubledSize = 400;
  if (body.size() > kMaxDoubledSize || std::ranges::any_of(body.nodes, [](const Node& node) {
        return node.is<While>() || node.is<Case>();
      })) {
    return false;
  }
  for (size_t i = 0; i < body.results.size(); ++i) {
    if (is_stencil_of(body, body.results[i], body.parameters[i])) return true;
  }
  return false;
}

class Exploiter : public Rewriter {
  bool enter(const Function& source) override {
    return std::ranges::any_of(source.nodes, [](const Node& node) { return node.is<While>(); });
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    auto* loop = std::get_if<While>(&op);
    const auto count = loop != nullptr ? as_counted(builder, *loop, operands) : std::nullopt;
    if (!count || count->trips == 0 || count->first + count->trips > INT32_MAX) {
      return clone(builder, source, value, std::move(op), std::move(operands));
    }
    const Function& body = *loop->body;
    BodyRewriter rewriter(body, *count);
    Region rewritten = rewriter.run();
    const std::vector<uint32_t> uses = count_uses(body);
    const std::vector<uint32_t> condition_uses = count_uses(*loop->condition);
    for (size_t i = 0; i < body.results.size(); ++i) {
      const Value result = body.results[i];
      if (contains(rewriter.swept(), result) && uses[result] == 1 &&
          uses[body.parameters[i]] == 1 &&
          body[body[result].operands[0]].operands[0] == body.parameters[i] &&
          condition_uses[loop->condition->parameters[i]] == 0) {
        operands[i] = arbitrary(builder, builder.type(operands[i]));
      }
    }
    loop->body = std::move(rewritten);
    loop->trips = count->trips;
    if (count->trips >= 4 && runs_a_stencil(*loop->body))
      return add_doubled_loop(builder, *loop, operands);
    return add_loop_deferring_sums(builder, *loop, operands, *count);
  }
};

}  // namespace

std::optional<CountedLoop> as_counted(const Builder& builder, const While& loop,
                                      const Values& operands) {
  const Function& condition = *loop.condition;
  const Function& body = *loop.body;
  const Node& test = condition[condition.results[0]];
  if (!test.is(kLt) || condition.has_effects) return std::nullopt;
  const auto* counter = condition[test.operands[0]].get_if<Parameter>();
  if (counter == nullptr || counter->index >= std::ssize(body.results)) return std::nullopt;
  const Node& next = body[body.results[counter->index]];
  if (!next.is(kAdd) || next.operands[0] != body.parameters[counter->index] ||
      !is_signed(next.type.dtype) || bit_width(next.type.dtype) < 32) {
    return std::nullopt;
  }
  const auto first = splat_value(builder.function(), operands[counter->index]);
  const auto limit = splat_value(condition, test.operands[1]);
  const auto step = splat_value(body, next.operands[1]);
  if (!first || !limit || !step || step->to_int() != 1 || first->to_int() < 0) return std::nullopt;
  return CountedLoop{counter->index, first->to_int(),
                     std::max(limit->to_int(), first->to_int()) - first->to_int()};
}

Region exploit_counted_loops(const Region& main) { return Exploiter().run(main); }

}  // namespace pronghorn::transform
