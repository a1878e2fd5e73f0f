#include "schedule/placement.h"

#include <ranges>

namespace pronghorn::schedule {
namespace {

using namespace graph;

std::optional<Placement> reshaped(Placement placement, const Dims& from, const Dims& to) {
  AffineMap memory = AffineMap::origin(1);
  for (int64_t stride : placement.strides) memory.add_axis(0, stride);
  const std::optional<AffineMap> map = memory.reshaped(from, to);
  if (!map) return std::nullopt;
  placement.strides = map->steps;
  return placement;
}

}  // namespace

Dims dense_strides(const Dims& shape, const Dims& order) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (int64_t axis : std::views::reverse(order)) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return strides;
}

std::optional<Placement> place_through(const Function& function, const Node& node,
                                       const Placement& operand) {
  const auto* view = node.get_if<View>();
  if (view == nullptr)
    return reshaped(operand, function.type(node.operands[0]).shape, node.type.shape);
  Placement placement{operand.buffer, operand.offset, {}};
  for (size_t a = 0; a < operand.strides.size(); ++a) {
    placement.offset += view->map.offsets[a] * operand.strides[a];
  }
  for (size_t v = 0; v < view->map.axes.size(); ++v) {
    const int64_t step = view->map.steps[v];
    placement.strides.push_back(step == 0 ? 0 : step * operand.strides[view->map.axes[v]]);
  }
  return placement;
}

std::optional<Placement> place_behind(const Function& function, const Node& node,
                                      const Placement& wanted) {
  if (!is_rearrangement(function, node)) return std::nullopt;
  const Dims& shape = function.type(node.operands[0]).shape;
  const auto* view = node.get_if<View>();
  if (view == nullptr) return reshaped(wanted, node.type.shape, shape);
  Placement guess{wanted.buffer, wanted.offset, Dims(shape.size(), 0)};
  for (size_t v = 0; v < view->map.axes.size(); ++v) {
    if (view->map.steps[v] == 1) guess.strides[view->map.axes[v]] = wanted.strides[v];
  }
  if (place_through(function, node, guess) != wanted) return std::nullopt;
  return guess;
}

bool is_rearrangement(const Function& function, const Node& node) {
  const auto* view = node.get_if<View>();
  if (view == nullptr)
    return node.is<Reshape>() || (node.is<Barrier>() && !node.as<Barrier>().copies);
  return node.type.size() == function.type(node.operands[0]).size() &&
         view->map.is_injective(node.type.shape) &&
         std::ranges::all_of(view->map.steps, [](int64_t step) { return step >= 0; });
}

}  // namespace pronghorn::schedule
