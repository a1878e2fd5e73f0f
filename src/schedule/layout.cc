#include "schedule/layout.h"

#include "schedule/placement.h"
#include "schedule/stored_values.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;

constexpr uint64_t kAllAxes = ~uint64_t{0};
// An axis shorter than this leaves most of a vector empty.
constexpr int64_t kVectorBytes = 32;

uint64_t mask_of(const Dims& axes) {
  uint64_t mask = 0;
  for (int64_t axis : axes) mask |= uint64_t{1} << axis;
  return mask;
}

// Row-major, unless the last axis is too short for vectors and another fills them better.
Dims preferred_order(const ArrayType& type, uint64_t outer_axes) {
  // Narrow types take the layout of the 32-bit values that they are computed beside.
  const int64_t lanes = kVectorBytes / std::max(4, byte_width(type.dtype));
  Dims order = sequence(type.rank());
  int64_t last = type.rank() - 1;
  while (last > 0 && type.shape[last] == 1) --last;
  if (last <= 0 || type.shape[last] >= lanes) return order;
  int64_t best = -1;
  double best_fill = 0;
  for (int64_t axis = last; axis-- > 0;) {
    const int64_t extent = type.shape[axis];
    if (extent < lanes || (outer_axes >> axis & 1) != 0) continue;
    const double fill = static_cast<double>(extent) / static_cast<double>(round_up(extent, lanes));
    if (fill <= best_fill * 1.1) continue;
    best = axis;
    best_fill = fill;
  }
  if (best >= 0) std::rotate(order.begin() + best, order.begin() + best + 1, order.end());
  return order;
}

}  // namespace

const std::vector<Layouts::Wishes>& Layouts::wishes(const Function& function) {
  if (const auto found = wishes_.find(&function); found != wishes_.end()) return found->second;
  std::vector<Wishes> all(function.size());
  for (Value value = function.size(); value-- > 0;) {
    const Node& node = function[value];
    const auto keep_outer = [&](size_t operand, uint64_t axes) {
      all[node.operands[operand]].outer_axes |= axes;
    };
    for (size_t i = 0; i < node.operands.size(); ++i) {
      all[node.operands[i]].only_user = value;
      ++all[node.operands[i]].uses;
      if (node.is<Library>() || node.is<Call>() || node.is<Dot>()) keep_outer(i, kAllAxes);
    }
    if (const auto* gather = node.get_if<Gather>()) keep_outer(0, mask_of(gather->starts.axes));
    if (const auto* scatter = node.get_if<Scatter>()) {
      for (uint32_t i = 0; i < node.result_count; ++i) {
        all[result_of(value, i)].outer_axes |= mask_of(scatter->starts.axes);
      }
    }
    if (is_index_map(node) && all[value].outer_axes == kAllAxes) keep_outer(0, kAllAxes);
    if (node.is<While>() || node.is<Case>()) {
      const size_t first = node.is<Case>() ? 1 : 0;
      for (const Region& region : regions(node.op)) {
        const std::vector<Wishes>& inner = wishes(*region);
        for (size_t i = 0; i < region->parameters.size(); ++i) {
          const uint64_t axes = inner[region->parameters[i]].outer_axes;
          keep_outer(first + i, axes);
          if (node.is<While>() && i < node.result_count)
            all[result_of(value, i)].outer_axes |= axes;
        }
      }
    }
    for (uint32_t i = 0; i < node.result_count; ++i) {
      const int64_t operand = overwritten_operand(node, i);
      if (operand >= 0) keep_outer(operand, all[result_of(value, i)].outer_axes);
    }
  }
  return wishes_[&function] = std::move(all);
}

Dims Layouts::strides(const Function& function, Value value) {
  const Node& node = function[value];
  if (node.type.rank() <= 1 || node.is<Barrier>()) return dense_strides(node.type.shape);
  const Wishes wish = wishes(function)[value];
  if (!node.is<Dot>()) {
    return dense_strides(node.type.shape, preferred_order(node.type, wish.outer_axes));
  }
  // A product can be written in any layout, which makes a transpose of it free.
  if (wish.uses == 1 && function[wish.only_user].type.rank() > 0) {
    const Node& user = function[wish.only_user];
    const auto behind = place_behind(function, user, {0, 0, dense_strides(user.type.shape)});
    if (behind && (user.type.shape.back() >= 16 || node.type.shape.back() < 16))
      return behind->strides;
  }
  return dense_strides(node.type.shape);
}

}  // namespace pronghorn::schedule
