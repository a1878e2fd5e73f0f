#include "sharding/factors.h"

#include <algorithm>
#include <utility>

namespace pronghorn::sharding {

graph::Value array_of(const graph::Function& function, graph::Value value, int array) {
  const graph::Values& operands = function[value].operands;
  if (array < std::ssize(operands)) return operands[array];
  return first_result(function, value) + static_cast<graph::Value>(array - operands.size());
}

bool is_broadcast(const graph::Function& function, graph::Value value) {
  const graph::Node& node = function[value];
  return node.is<graph::View>() && node.type.size() > function.type(node.operands[0]).size();
}

Factors Factors::alike(std::span<const int64_t> shape, int arrays) {
  Factors factors;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    factors.add(Factor::Kind::kIndependent, shape[axis]);
    for (int array = 0; array < arrays; ++array) factors.use(array, axis);
  }
  return factors;
}

void Factors::use(int array, int64_t axis) {
  if (axis < 0 || factors_.back().size == 1) return;
  const Use added = {array, static_cast<int16_t>(axis), static_cast<int16_t>(size() - 1)};
  const auto place = [](const Use& use) { return std::pair(use.array, use.axis); };
  uses_.insert(std::ranges::upper_bound(uses_, place(added), {}, place), added);
}

std::span<const Factors::Use> Factors::uses_of(int array) const {
  return std::ranges::equal_range(uses_, array, {}, &Use::array);
}

bool Factors::is_innermost(const Use& use) const {
  const Use* next = &use + 1;
  return next == uses_.data() + uses_.size() || next->array != use.array || next->axis != use.axis;
}

int64_t Factors::axis_of(int array, int factor) const {
  for (const Use& use : uses_of(array)) {
    if (use.factor == factor) return use.axis;
  }
  return -1;
}

Assignment Factors::project(const Sharding& sharding, int array) const {
  Assignment assignment(factors_.size());
  int64_t axis = -1;
  std::span<const uint8_t> left;
  for (const Use& use : uses_of(array)) {
    if (std::exchange(axis, use.axis) != use.axis) left = sharding.axes[axis];
    if (left.empty()) continue;
    MeshAxes& taken = assignment[use.factor];
    const int64_t size = factors_[use.factor].size;
    taken = is_innermost(use) ? MeshAxes(left.begin(), left.end())
                              : sharding.mesh->dividing(left, size);
    left = sharding.mesh->count(taken) == size ? left.subspan(taken.size()) : left.first(0);
  }
  return assignment;
}

MeshAxes Factors::compose(const Mesh& mesh, const Assignment& assignment, int array,
                          int64_t axis) const {
  MeshAxes axes;
  for (const Use& use : uses_of(array)) {
    if (use.axis != axis) continue;
    const int64_t size = factors_[use.factor].size;
    const MeshAxes& given = assignment[use.factor];
    const MeshAxes taken = is_innermost(use) ? given : mesh.dividing(given, size);
    axes.insert(axes.end(), taken.begin(), taken.end());
    if (mesh.count(taken) != size) break;
  }
  return axes;
}

void Factors::drop_unreachable(const Mesh& mesh, Assignment& assignment) const {
  for (bool changed = true; std::exchange(changed, false);) {
    bool is_reachable = true;
    for (const Use& use : uses_) {
      MeshAxes& axes = assignment[use.factor];
      if (!is_reachable && !axes.empty()) {
        axes.clear();
        changed = true;
      }
      is_reachable = is_innermost(use) || mesh.count(axes) == factors_[use.factor].size;
    }
  }
}

}  // namespace pronghorn::sharding
