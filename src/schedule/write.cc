#include "schedule/write.h"

#include <algorithm>

#include "schedule/stored_values.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;
using Role = loops::Nest::Role;

// Up to this size, filling a padded array whole is quicker than one loop for each margin.
constexpr int64_t kFilledWholeBytes = 16384;

Write piece(Value node, Value source, const Dims& shape, int64_t axis, int64_t start) {
  Write write{Write::Kind::kPiece, node, shape, source, AffineMap::identity(std::ssize(shape))};
  write.map.offsets[axis] = start;
  return write;
}

std::vector<Write> pad_writes(const Function& function, Value value) {
  const Node& node = function[value];
  const Pad& pad = node.as<Pad>();
  const Dims& inner = function.type(node.operands[0]).shape;
  Write rest = piece(value, node.operands[1], node.type.shape, 0, 0);
  rest.kind = Write::Kind::kFill;
  Write inside = piece(value, node.operands[0], inner, 0, 0);
  inside.map.offsets = pad.low;
  for (size_t a = 0; a < inner.size(); ++a) inside.map.steps[a] += pad.interior[a];
  if (node.type.bytes() <= kFilledWholeBytes || product(inside.map.steps) > 1) {
    inside.follows_previous = true;
    return {rest, inside};
  }
  std::vector<Write> writes;

  for (size_t a = 0; a < inner.size(); ++a) {
    const int64_t end = pad.low[a] + inner[a];
    for (const auto& [start, limit] :
         {std::pair<int64_t, int64_t>(0, pad.low[a]), {end, rest.shape[a]}}) {
      if (start == limit) continue;
      Write& margin = writes.emplace_back(rest);
      margin.shape[a] = limit - start;
      margin.map.offsets[a] = start;
    }
    rest.shape[a] = inner[a];
    rest.map.offsets[a] = pad.low[a];
  }
  writes.push_back(inside);
  return writes;
}

bool is_uniform(const Function& function, Value value) {
  return function.type(strip_index_maps(function, value)).size() == 1;
}

}  // namespace

std::vector<Write> writes_for(const Function& function, Value value) {
  const Node& node = function[value];
  const auto operand_shape = [&](size_t i) { return function.type(node.operands[i]).shape; };
  if (node.is<Scatter>()) return {{Write::Kind::kScatter, value, operand_shape(node.result_count)}};
  if (node.is<Reduce>() && !is_short_reduction(function, node)) {
    return {{Write::Kind::kReduce, value, operand_shape(0)}};
  }
  if (node.is<Cumulative>()) return {{Write::Kind::kRunning, value, node.type.shape}};
  if (node.is<Pad>()) return pad_writes(function, value);
  if (const auto* concatenate = node.get_if<Concatenate>()) {
    std::vector<Write> writes;
    int64_t start = 0;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      writes.push_back(piece(value, node.operands[i], operand_shape(i), concatenate->axis, start));
      start += writes.back().shape[concatenate->axis];
    }
    return writes;
  }
  if (node.is<Elementwise>() || node.is<Gather>() || node.is<Barrier>() || is_index_map(node) ||
      (node.is<Result>() && is_short_reduction(function, function[node.operands[0]]))) {
    return {{Write::Kind::kCompute, value, node.type.shape}};
  }
  return {};
}

Values targets_of(const Function& function, const Write& write) {
  if (!is_tuple(function[write.node].op)) return {write.node};
  Values results;
  for (uint32_t i = 0; i < function[write.node].result_count; ++i) {
    results.push_back(result_of(write.node, i));
  }
  return results;
}

Dims colliding_axes(const Function& function, const Node& scatter) {
  const Scatter& op = scatter.as<Scatter>();
  const Dims& shape = function.type(scatter.operands[scatter.result_count]).shape;
  Dims moved_by_data;
  for (size_t j = 0; j < op.starts.axes.size(); ++j) {
    const Value start = scatter.operands[2 * scatter.result_count + j];
    if (!is_uniform(function, start)) moved_by_data.push_back(op.starts.axes[j]);
  }
  if (moved_by_data.empty() && op.map.is_injective(shape)) return {};
  Dims colliding;
  for (int64_t v = 0; v < std::ssize(shape); ++v) {
    const int64_t axis = op.map.axes[v];
    if (shape[v] > 1 && (axis == AffineMap::kBroadcast || contains(moved_by_data, axis) ||
                         std::ranges::count(op.map.axes, axis) > 1)) {
      colliding.push_back(v);
    }
  }
  return colliding;
}

Domain::Domain(const Function& function, const Write& write) {
  const Node& node = function[write.node];
  Dims sequential;
  if (write.kind == Write::Kind::kReduce) {
    sequential = node.as<Reduce>().axes;
    stands_alone_ = !node.as<Reduce>().reorderable;
  } else if (write.kind == Write::Kind::kRunning) {
    sequential = {node.as<Cumulative>().axis};
  } else if (write.kind == Write::Kind::kScatter) {
    sequential = colliding_axes(function, node);
    stands_alone_ = !sequential.empty();
  }
  if (write.kind == Write::Kind::kReduce || !sequential.empty()) {
    role_ = write.kind == Write::Kind::kScatter ? Role::kColliding : Role::kReduced;
  }
  for (int64_t axis = std::ssize(write.shape); axis-- > 0;) {
    if (write.shape[axis] == 1) continue;
    const int64_t stride = cuts_.back();
    cuts_.push_back(stride * write.shape[axis]);
    if (!contains(sequential, axis)) continue;
    if (sequential_.empty() || sequential_.back().second != stride) {
      sequential_.emplace_back(stride, stride);
    }
    sequential_.back().second = cuts_.back();
  }
}

std::optional<Domain> Domain::merged(const Domain& other) const {
  if (stands_alone_ || other.stands_alone_ || cuts_.back() != other.cuts_.back())
    return std::nullopt;
  const bool both_reduce = role_ == Role::kReduced && other.role_ == Role::kReduced;
  if (both_reduce && sequential_ != other.sequential_) return std::nullopt;
  Domain both = role_ == Role::kReduced ? *this : other;
  both.cuts_.clear();
  std::ranges::set_union(cuts_, other.cuts_, std::back_inserter(both.cuts_));
  for (size_t i = 1; i < both.cuts_.size(); ++i) {
    if (both.cuts_[i] % both.cuts_[i - 1] != 0) return std::nullopt;
  }
  return both;
}

loops::Index Domain::instantiate(loops::Nest& nest) const {
  loops::Index position;
  for (size_t i = cuts_.size() - 1; i-- > 0;) {
    const int64_t stride = cuts_[i];
    const int64_t extent = cuts_[i + 1] / stride;
    const bool is_sequential = std::ranges::any_of(sequential_, [&](const Span& span) {
      return span.first <= stride && stride < span.second;
    });
    const loops::Atom variable = nest.algebra.variable(extent);
    nest.axes.push_back({variable, extent, is_sequential ? role_ : Role::kParallel});
    position.add(loops::Index::of(variable, stride));
  }
  return position;
}

}  // namespace pronghorn::schedule
