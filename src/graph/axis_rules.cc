#include "graph/axis_rules.h"

#include <algorithm>

namespace pronghorn::graph {
namespace {

// The axis of the source that the view's axis `v` sweeps once, in step with it.
std::optional<int64_t> swept_axis(const AffineMap& map, const Starts& starts, Dims shape, int64_t v,
                                  const Dims& source) {
  const int64_t axis = map.axes[v];
  if (axis == AffineMap::kBroadcast) return kWhole;
  const int64_t extent = std::exchange(shape[v], 1);
  if (contains(starts.axes, axis) || map.steps[v] * extent != source[axis] ||
      map.reach(axis, shape).second >= map.steps[v]) {
    return std::nullopt;
  }
  return axis;
}

class Rules {
 public:
  Rules(const Function& function, Value value, int64_t axis)
      : function_(function), node_(function[value]), axis_(axis) {}

  using Rule = std::optional<AxisRule>;

  Rule operator()(const Elementwise&) const { return alike(); }
  Rule operator()(const Barrier&) const { return alike(); }
  Rule operator()(const Concatenate& op) const { return op.axis == axis_ ? std::nullopt : alike(); }
  Rule operator()(const Cumulative& op) const { return op.axis == axis_ ? std::nullopt : alike(); }
  Rule operator()(const Library& op) const {
    return axis_ < op.batch_rank ? alike() : std::nullopt;
  }
  Rule operator()(const View& op) const { return read_through(op.map, {}); }
  Rule operator()(const Gather& op) const { return read_through(op.map, op.starts); }

  Rule operator()(const Pad&) const {
    if (shape(0)[axis_] != node_.type.shape[axis_]) return std::nullopt;
    return AxisRule{axis_, {axis_, shape(1).empty() ? kWhole : axis_}};
  }

  Rule operator()(const Reshape&) const {
    const int64_t before = product(std::span(node_.type.shape).first(axis_));
    for (int64_t axis = 0; axis < std::ssize(shape(0)); ++axis) {
      if (shape(0)[axis] > 1 && product(std::span(shape(0)).first(axis)) == before) {
        return AxisRule{axis_, {axis}};
      }
    }
    return std::nullopt;
  }

  Rule operator()(const Reduce& op) const {
    AxisRule rule{axis_ - (std::ranges::lower_bound(op.axes, axis_) - op.axes.begin()),
                  Dims(node_.result_count, axis_)};
    rule.operand_axes.resize(node_.operands.size(), kWhole);
    if (contains(op.axes, axis_)) rule.result_axis = AxisRule::kSummed;
    return op.reorderable || rule.result_axis != AxisRule::kSummed ? Rule(rule) : std::nullopt;
  }

  Rule operator()(const Dot& op) const {
    const int64_t term = axis_ - node_.type.rank();
    if (term >= 0)
      return AxisRule{AxisRule::kSummed, {op.lhs_contracting[term], op.rhs_contracting[term]}};
    const int64_t free = axis_ - std::ssize(op.lhs_batch);
    if (free < 0) return AxisRule{axis_, {op.lhs_batch[axis_], op.rhs_batch[axis_]}};
    const Dims rows = other_axes(std::ssize(shape(0)), join(op.lhs_batch, op.lhs_contracting));
    const Dims columns = other_axes(std::ssize(shape(1)), join(op.rhs_batch, op.rhs_contracting));
    if (free < std::ssize(rows)) return AxisRule{axis_, {rows[free], kWhole}};
    return AxisRule{axis_, {kWhole, columns[free - std::ssize(rows)]}};
  }

  Rule operator()(const Scatter& op) const {
    const Dims& updates = shape(node_.result_count);
    for (int64_t v = 0; v < std::ssize(updates); ++v) {
      if (swept_axis(op.map, op.starts, updates, v, shape(0)) != axis_) continue;
      AxisRule rule{axis_, Dims(node_.result_count, axis_)};
      rule.operand_axes.resize(node_.operands.size(), v);
      return rule;
    }
    return std::nullopt;
  }

  Rule operator()(const auto&) const { return std::nullopt; }

 private:
  const Dims& shape(size_t operand) const { return function_.type(node_.operands[operand]).shape; }
  Rule alike() const { return AxisRule{axis_, Dims(node_.operands.size(), axis_)}; }

  Rule read_through(const AffineMap& map, const Starts& starts) const {
    const std::optional<int64_t> source =
        swept_axis(map, starts, node_.type.shape, axis_, shape(0));
    if (!source) return std::nullopt;
    Rule rule = alike();
    rule->operand_axes[0] = *source;
    return rule;
  }

  const Function& function_;
  const Node& node_;
  int64_t axis_;
};

}  // namespace

int64_t count_loop_axes(const Function& function, Value value) {
  const Node& node = function[value];
  if (const auto* library = node.get_if<Library>()) return library->batch_rank;
  if (const auto* dot = node.get_if<Dot>())
    return node.type.rank() + std::ssize(dot->lhs_contracting);
  return node.is<Reduce>() || node.is<Scatter>() ? function.type(node.operands[0]).rank()
                                                 : node.type.rank();
}

std::optional<AxisRule> axis_rule(const Function& function, Value value, int64_t axis) {
  return std::visit(Rules(function, value, axis), function[value].op);
}

}  // namespace pronghorn::graph
