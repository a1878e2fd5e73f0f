#include "transform/inline.h"

#include <algorithm>

#include "base/hash_map.h"
#include "graph/rewriter.h"
#include "transform/counted_loop.h"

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
      const std::optional<CountedLoop> count = as_counted(builder, *loop, operands);
      if (count && is_worth_unrolling(*loop->body, count->trips)) {
        for (int64_t trip = 0; trip < count->trips; ++trip) {
          std::ranges::copy(builder.inline_call(*loop->body, operands), operands.begin());
        }
        operands.resize(source[value].result_count);
        return operands;
      }
    }
    return clone(builder, source, value, std::move(op), std::move(operands));
  }

  HashMap<const Function*, int> callers_;
  HashMap<Region, Summary> summaries_;
};

}  // namespace

Region inline_calls(const Region& main) { return Inliner(*main).run(main); }

}  // namespace pronghorn::transform
