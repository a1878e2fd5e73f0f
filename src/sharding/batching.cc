#include "sharding/batching.h"

#include <algorithm>
#include <utility>

#include "base/hash_map.h"
#include "graph/devices.h"
#include "graph/rewriter.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;

// Copying a larger array into a batch and out again costs more than its own round would.
constexpr int64_t kMaxBatchedBytes = 128 << 10;

bool is_small_reduction(const Node& node) {
  const auto* op = node.get_if<Collective>();
  return op != nullptr && op->spec->kind == CollectiveSpec::Kind::kAllReduce &&
         node.type.bytes() <= kMaxBatchedBytes;
}

bool can_share(const Node& a, const Node& b) {
  const CollectiveSpec& first = *a.as<Collective>().spec;
  const CollectiveSpec& second = *b.as<Collective>().spec;
  return a.type.dtype == b.type.dtype && first.combiner == second.combiner &&
         first.groups == second.groups;
}

// Copies a function. Small reductions and what uses them are held back until something that has to
// keep its place needs them.
class Batcher {
 public:
  Batcher(const Function& source, absl::FunctionRef<Region(const Region&)> rewrite_region)
      : source_(source),
        rewrite_region_(rewrite_region),
        became_(source.size()),
        is_held_(source.size()) {}

  Region run() && {
    for (Value parameter : source_.parameters) {
      became_[parameter] = builder_.parameter(source_.type(parameter));
    }
    for (Value value = 0; value < source_.size(); ++value) {
      const Node& node = source_[value];
      if (node.is<Parameter>() || node.is<Result>()) continue;
      bool waits =
          std::ranges::any_of(node.operands, [&](Value operand) { return is_held_[operand]; });
      if (waits && (node.is<Collective>() || has_effects(node.op))) {
        release();
        waits = false;
      }
      if (!waits && !is_small_reduction(node)) {
        copy(value);
        continue;
      }
      (waits ? users_ : reductions_).push_back(value);
      std::fill_n(is_held_.begin() + value, 1 + node.result_count, true);
    }
    release();
    return std::move(builder_).finish(look_up(source_.results));
  }

 private:
  Values look_up(const Values& values) const {
    Values found;
    for (Value value : values) found.push_back(became_[value]);
    return found;
  }

  void copy(Value value) {
    const Node& node = source_[value];
    Op op = node.op;
    for (Region* region : regions(op)) *region = rewrite_region_(*region);
    builder_.set_location(node.location);
    std::ranges::copy(clone(builder_, source_, value, std::move(op), look_up(node.operands)),
                      became_.begin() + first_result(source_, value));
    std::fill_n(is_held_.begin() + value, 1 + node.result_count, false);
  }

  void release() {
    while (!reductions_.empty()) {
      const Node& first = source_[reductions_[0]];
      std::vector<Value> batch;
      std::erase_if(reductions_, [&](Value value) {
        const bool joins = can_share(first, source_[value]);
        if (joins) batch.push_back(value);
        return joins;
      });
      if (batch.size() == 1) {
        copy(batch[0]);
      } else {
        reduce_together(batch);
      }
    }
    for (Value user : std::exchange(users_, {})) copy(user);
  }

  void reduce_together(const std::vector<Value>& batch) {
    std::vector<Tensor> rows;
    rows.reserve(batch.size());
    builder_.set_location(source_[batch[0]].location);
    for (Value value : batch) {
      rows.push_back(
          reshape({&builder_, became_[source_[value].operands[0]]}, {source_.type(value).size()}));
    }
    const Tensor all = collective(concatenate(rows, 0), *source_[batch[0]].as<Collective>().spec);
    int64_t start = 0;
    for (Value value : batch) {
      const ArrayType& type = source_.type(value);
      became_[value] = reshape(slice_axis(all, 0, start, start + type.size()), type.shape);
      is_held_[value] = false;
      start += type.size();
    }
  }

  const Function& source_;
  absl::FunctionRef<Region(const Region&)> rewrite_region_;
  Builder builder_;
  std::vector<Value> became_;
  std::vector<bool> is_held_;
  std::vector<Value> reductions_;
  std::vector<Value> users_;
};

class RegionBatcher {
 public:
  Region run(const Region& region) {
    if (const auto found = done_.find(region); found != done_.end()) return found->second;
    bool changes = std::ranges::count_if(region->nodes, is_small_reduction) > 1;
    for (const Node& node : region->nodes) {
      if (!is_tuple(node.op)) continue;
      for (const Region& inner : regions(node.op)) changes |= run(inner) != inner;
    }
    const auto rewritten = [&](const Region& inner) { return done_.at(inner); };
    Region result = changes ? Batcher(*region, rewritten).run() : region;
    return done_[region] = std::move(result);
  }

 private:
  HashMap<Region, Region> done_;
};

}  // namespace

Region batch_reductions(const Region& main) { return RegionBatcher().run(main); }

}  // namespace pronghorn::sharding
