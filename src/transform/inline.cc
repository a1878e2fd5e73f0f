#include "transform/inline.h"

#include <algorithm>

#include "graph/rewriter.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// In nodes. Past this a shared function is never copied, so growth is not exponential.
constexpr int64_t kMaxCopiedSize = 2000;
// A call costs about as much as this many scalar operations.
constexpr int64_t kWorthACall = 100;
// On arrays this short, fusing across a call saves nothing.
constexpr int64_t kShortArray = 64;
constexpr int64_t kMaxUnrolledTrips = 8;
constexpr int64_t kMaxUnrolledSize = 1200;

// The trips of a loop that counts up from one constant to another.
std::optional<int64_t> trip_count(const Builder& builder, const While& loop,
                                  const Values& operands) {
  const Function& condition = *loop.condition;
  const Function& body = *loop.body;
  const Node& test = condition[condition.results[0]];
  if (!test.is(Primitive::kLt)) return std::nullopt;
  const auto* counter = condition[test.operands[0]].get_if<Parameter>();
  if (counter == nullptr || counter->index >= std::ssize(body.results)) return std::nullopt;
  const Node& next = body[body.results[counter->index]];
  if (!next.is(Primitive::kAdd) || next.operands[0] != body.parameters[counter->index] ||
      !is_signed(next.type.dtype) || bit_width(next.type.dtype) < 32) {
    return std::nullopt;
  }
  const auto first = splat_value(builder.function(), operands[counter->index]);
  const auto limit = splat_value(condition, test.operands[1]);
  const auto step = splat_value(body, next.operands[1]);
  if (!first || !limit || !step || step->to_int() != 1 || first->to_int() < 0) return std::nullopt;
  return std::max(limit->to_int(), first->to_int()) - first->to_int();
}

bool is_worth_unrolling(const Function& body, int64_t trips) {
  if (trips <= 1) return true;
  return trips <= kMaxUnrolledTrips && trips * body.size() <= kMaxUnrolledSize &&
         std::ranges::none_of(body.nodes,
                              [](const Node& node) { return is_tuple(node.op) || node.is<Dot>(); });
}

class Inliner : public Rewriter {
 public:
  explicit Inliner(const Function& main) { count_calls(main); }

 private:
  struct Summary {
    int64_t size = 0;
    int64_t operations = 0;
    int64_t longest = 0;
  };

  void count_calls(const Function& function) {
    for (const Node& node : function.nodes) {
      if (!is_tuple(node.op)) continue;
      for (const Region& region : regions(node.op)) {
        if (++callers_[region.get()] == 1) count_calls(*region);
      }
    }
  }

  Summary summarise(const Region& region) {
    if (const auto found = summaries_.find(region); found != summaries_.end()) return found->second;
    Summary summary{region->size()};
    for (const Node& node : region->nodes) {
      summary.operations += node.is<Elementwise>() ? 1 : 0;
      summary.longest = std::max(summary.longest, node.type.size());
      if (node.is<Call>() || !is_tuple(node.op)) continue;
      for (const Region& inner : regions(node.op)) {
        summary.size += summarise(inner).size;
        summary.operations += summarise(inner).operations;
      }
    }
    return summaries_[region] = summary;
  }

  bool should_inline(const Region& callee, int callers) {
    if (callers == 1) return true;
    const Summary summary = summarise(callee);
    return summary.size <= kMaxCopiedSize &&
           (summary.operations < kWorthACall || summary.longest > kShortArray);
  }

  bool enter(const Function& source) override {
    return std::ranges::any_of(
        source.nodes, [](const Node& node) { return node.is<Call>() || node.is<While>(); });
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    if (const auto* call = std::get_if<Call>(&op)) {
      if (should_inline(call->callee, callers_.at(source[value].as<Call>().callee.get()))) {
        return builder.inline_call(*call->callee, operands);
      }
    } else if (const auto* loop = std::get_if<While>(&op)) {
      const std::optional<int64_t> trips = trip_count(builder, *loop, operands);
      if (trips && !loop->condition->has_effects && is_worth_unrolling(*loop->body, *trips)) {
        for (int64_t trip = 0; trip < *trips; ++trip) {
          std::ranges::copy(builder.inline_call(*loop->body, operands), operands.begin());
        }
        operands.resize(source[value].result_count);
        return operands;
      }
    }
    return clone(builder, source, value, std::move(op), std::move(operands));
  }

  absl::flat_hash_map<const Function*, int> callers_;
  absl::flat_hash_map<Region, Summary> summaries_;
};

}  // namespace

Region inline_calls(const Region& main) { return Inliner(*main).run(main); }

}  // namespace pronghorn::transform
