// The factors of each op: its axis rules, and what only dividing between devices makes use of.

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/axis_rules.h"
#include "graph/devices.h"
#include "sharding/factors.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;
using enum Factor::Kind;

class FactorFinder {
 public:
  FactorFinder(const Function& function, Value value)
      : function_(function),
        value_(value),
        node_(function[value]),
        result_(static_cast<int>(node_.operands.size())),
        arrays_(result_ + (is_tuple(node_.op) ? static_cast<int>(node_.result_count) : 1)) {}

  Factors find() && {
    std::visit([&](const auto& op) { add(op); }, node_.op);
    return std::move(factors_);
  }

 private:
  const Dims& shape(int array) const {
    return function_.type(array_of(function_, value_, array)).shape;
  }
  int64_t rank(int array) const { return std::ssize(shape(array)); }

  void use_in(int first_array, int end_array, int64_t axis) {
    for (int array = first_array; array < end_array; ++array) {
      if (axis < rank(array)) factors_.use(array, axis);
    }
  }

  // Returns the loop axes that have no rule.
  Dims add_axis_rules() {
    Dims others;
    for (int64_t axis = 0; axis < count_loop_axes(function_, value_); ++axis) {
      const std::optional<AxisRule> rule = axis_rule(function_, value_, axis);
      if (!rule) {
        others.push_back(axis);
        continue;
      }
      const bool is_summed = rule->result_axis == AxisRule::kSummed;
      int64_t size = is_summed ? 0 : shape(result_)[rule->result_axis];
      for (int i = 0; i < result_; ++i) {
        if (rule->operand_axes[i] >= 0) size = std::gcd(size, shape(i)[rule->operand_axes[i]]);
      }
      factors_.add(is_summed ? kSummed : kIndependent, size);
      for (int i = 0; i < result_; ++i) factors_.use(i, rule->operand_axes[i]);
      if (!is_summed) use_in(result_, arrays_, rule->result_axis);
    }
    return others;
  }

  void follow(const Dims& axes) {
    for (int64_t axis : axes) {
      factors_.add(kFollowed, shape(result_)[axis]);
      use_in(0, arrays_, axis);
    }
  }

  void add(const auto& /*op*/) { add_axis_rules(); }
  void add(const Concatenate& /*op*/) { follow(add_axis_rules()); }
  void add(const Pad& /*op*/) { follow(add_axis_rules()); }
  void add(const Cumulative& /*op*/) { follow(add_axis_rules()); }

  void add(const Iota& /*op*/) {
    factors_.add(kShifted, shape(result_)[0]);
    factors_.use(result_, 0);
  }

  void add(const View& op) {
    const Dims& extents = shape(result_);
    for (int64_t source = AffineMap::kBroadcast; source < rank(0); ++source) {
      Dims movers;
      for (int64_t axis = 0; axis < rank(result_); ++axis) {
        if (op.map.axes[axis] == source) movers.push_back(axis);
      }
      if (source != AffineMap::kBroadcast) {
        add_source_axis(op.map, source, movers);
        continue;
      }
      for (int64_t axis : movers) {
        factors_.add(kIndependent, extents[axis]);
        factors_.use(result_, axis);
      }
    }
  }

  // `movers` are the axes of a view that move along one of its source.
  void add_source_axis(const AffineMap& map, int64_t source, Dims movers) {
    Dims extents = shape(result_);
    int64_t span = shape(0)[source];
    const bool is_indexed = movers.empty();
    std::ranges::sort(movers, std::greater(), [&](int64_t axis) { return map.steps[axis]; });
    // Those that cut it into equal parts, and then each part, as a reshape does.
    while (!movers.empty()) {
      const int64_t axis = movers[0];
      const int64_t extent = std::exchange(extents[axis], 1);
      if (map.steps[axis] * extent != span ||
          map.reach(source, extents).second >= map.steps[axis]) {
        break;
      }
      factors_.add(kIndependent, extent);
      factors_.use(0, source);
      factors_.use(result_, axis);
      span = map.steps[axis];
      movers.erase(movers.begin());
    }
    if (movers.empty() || span != shape(0)[source]) {
      factors_.add(is_indexed ? kLookedUp : kWhole, span);
      factors_.use(0, source);
      return;
    }
    // A slice, a reversal or sliding windows.
    const int64_t longest =
        std::ranges::max(movers, {}, [&](int64_t axis) { return shape(result_)[axis]; });
    factors_.add(kShifted, shape(result_)[longest]);
    factors_.use(0, source);
    factors_.use(result_, longest);
  }

  void add(const Reshape& /*op*/) {
    Dims from = shape(0);
    Dims to = shape(result_);
    for (size_t i = 0, j = 0; i < from.size() && j < to.size();) {
      const int64_t common = std::gcd(from[i], to[j]);
      factors_.add(kIndependent, common);
      factors_.use(0, static_cast<int64_t>(i));
      factors_.use(result_, static_cast<int64_t>(j));
      from[i] /= common;
      to[j] /= common;
      if (from[i] == 1 || to[j] == 1) {
        i += from[i] == 1 ? 1 : 0;
        j += to[j] == 1 ? 1 : 0;
        continue;
      }
      // The shapes have nothing more in common until their products agree again.
      factors_.add(kWhole, from[i]);
      factors_.use(0, static_cast<int64_t>(i));
      factors_.add(kWhole, to[j]);
      factors_.use(result_, static_cast<int64_t>(j));
      for (int64_t read = from[i++], written = to[j++]; read != written;) {
        read < written ? read *= from[i++] : written *= to[j++];
      }
    }
  }

  void add(const Gather& op) {
    add_axis_rules();
    for (int64_t axis = 0; axis < rank(0); ++axis) {
      if (!contains(op.starts.axes, axis) && contains(op.map.axes, axis)) continue;
      factors_.add(kLookedUp, shape(0)[axis]);
      factors_.use(0, axis);
    }
  }

  void add(const Scatter& op) {
    const int updates = static_cast<int>(node_.result_count);
    for (int64_t axis : add_axis_rules()) {
      factors_.add(kWritten, shape(0)[axis]);
      use_in(0, updates, axis);
      use_in(result_, arrays_, axis);
    }
    const bool adds = op.combiner && single_primitive(*op.combiner) == Primitive::kAdd;
    for (int64_t axis = 0; axis < rank(updates); ++axis) {
      if (op.map.axes[axis] != AffineMap::kBroadcast) continue;
      factors_.add(adds ? kSummed : kFollowed, shape(updates)[axis]);
      use_in(updates, result_, axis);
    }
  }

  void add(const Library& op) {
    if (op.sharding) return add_declared(*op.sharding);
    if (op.batch_rank > 0) add_axis_rules();
    if (result_ == 0 || std::holds_alternative<runtime::ForeignSpec>(*op.spec)) return;
    for (int64_t axis = op.batch_rank; axis < std::min(rank(0), rank(result_)); ++axis) {
      if (shape(0)[axis] == shape(result_)[axis]) follow({axis});
    }
  }

  void add_declared(const CallSharding& call) {
    if (call.only_partition) return;
    for (int64_t number = 0; number < std::ssize(call.is_batch_factor); ++number) {
      std::vector<std::pair<int, int64_t>> places;
      int64_t size = 0;
      for (int array = 0; array < arrays_; ++array) {
        const Dims& numbers = call.factor_numbers[array];
        const int64_t axis = std::ranges::find(numbers, number) - numbers.begin();
        if (axis == std::ssize(numbers)) continue;
        places.emplace_back(array, axis);
        size = std::gcd(size, shape(array)[axis]);
      }
      factors_.add(call.is_batch_factor[number] ? kIndependent : kFollowed,
                   std::max<int64_t>(size, 1));
      for (const auto& [array, axis] : places) factors_.use(array, axis);
    }
  }

  void add(const Annotation& op) {
    const ShardingNote& note = *op.note;
    const bool enters = note.kind == ShardingNote::Kind::kEnter;
    const int outer = enters ? 0 : result_;
    const int inner = enters ? result_ : 0;
    for (int64_t axis = 0; axis < rank(0); ++axis) {
      factors_.add(kWhole, shape(outer)[axis] / shape(inner)[axis]);
      factors_.use(outer, axis);
      factors_.add(kIndependent, shape(inner)[axis]);
      use_in(0, arrays_, axis);
    }
  }

  void add(const Collective& op) {
    const CollectiveSpec& spec = *op.spec;
    for (int64_t axis = 0; axis < rank(0); ++axis) {
      const bool moves =
          (spec.splits() && axis == spec.split_axis) || (spec.joins() && axis == spec.joined_axis);
      factors_.add(moves ? kFollowed : kIndependent, shape(result_)[axis]);
      use_in(0, arrays_, axis);
    }
  }

  const Function& function_;
  Value value_;
  const Node& node_;
  int result_;  // the number of the first result among the arrays
  int arrays_;
  Factors factors_;
};

}  // namespace

Factors Factors::of(const Function& function, Value value) {
  return FactorFinder(function, value).find();
}

}  // namespace pronghorn::sharding
