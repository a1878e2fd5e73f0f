#include <algorithm>
#include <cstring>

#include "graph/folding.h"
#include "graph/ops.h"

namespace pronghorn::graph {
namespace {

// Past this a concatenation is neither searched nor merged into, which keeps building linear.
constexpr size_t kMaxPieces = 64;

bool is_identity(const AffineMap& map, const Dims& shape, const Dims& source) {
  return shape == source && map == AffineMap::identity(std::ssize(shape)).canonical(shape);
}

// A view of one element of a constant or an iota.
std::optional<Scalar> known_element(const Node& source, const AffineMap& map) {
  if (std::ranges::any_of(map.steps, [](int64_t step) { return step != 0; })) return std::nullopt;
  const DType dtype = source.type.dtype;
  if (source.is<Iota>()) return Scalar::of_int(dtype, map.offsets[0]);
  if (!source.is<Constant>() || is_complex(dtype)) return std::nullopt;
  const Dims strides = row_major_strides(source.type.shape);
  int64_t position = 0;
  for (size_t a = 0; a < strides.size(); ++a) position += strides[a] * map.offsets[a];
  Scalar element{dtype, 0};
  std::memcpy(&element.bits, source.as<Constant>().data.data() + position * byte_width(dtype),
              byte_width(dtype));
  return element;
}

std::optional<Value> view_one_piece(Builder& builder, Value whole, AffineMap map,
                                    const Dims& shape) {
  const Node& source = builder.node(whole);
  if (source.operands.size() > kMaxPieces) return std::nullopt;
  const int64_t axis = source.as<Concatenate>().axis;
  const auto [least, greatest] = map.reach(axis, shape);
  int64_t start = 0;
  for (Value piece : source.operands) {
    const int64_t end = start + builder.node(piece).type.shape[axis];
    if (least >= start && greatest < end) {
      map.offsets[axis] -= start;
      return view({&builder, piece}, map, shape);
    }
    start = end;
  }
  return std::nullopt;
}

std::optional<Value> view_inside_padding(Builder& builder, Value padded, AffineMap map,
                                         const Dims& shape) {
  const Node& source = builder.node(padded);
  const Pad& pad = source.as<Pad>();
  const Dims& inner = builder.node(source.operands[0]).type.shape;
  for (size_t a = 0; a < inner.size(); ++a) {
    map.offsets[a] -= pad.low[a];
    const auto [least, greatest] = map.reach(static_cast<int64_t>(a), shape);
    if (pad.interior[a] != 0 || least < 0 || greatest >= inner[a]) return std::nullopt;
  }
  return view({&builder, source.operands[0]}, map, shape);
}

std::optional<Value> fold_view(Builder& builder, Node& node) {
  AffineMap& map = std::get<View>(node.op).map;
  Value& operand = node.operands[0];
  const Dims& shape = node.type.shape;
  if (const auto* inner = builder.node(operand).get_if<View>()) {
    map = inner->map.then(map);
    operand = builder.node(operand).operands[0];
  }
  map = map.canonical(shape);
  const Node& source = builder.node(operand);
  if (is_identity(map, shape, source.type.shape)) return operand;
  if (const auto element = known_element(source, map)) return constant(builder, *element, shape);
  if (source.is<Concatenate>()) return view_one_piece(builder, operand, map, shape);
  if (source.is<Pad>()) return view_inside_padding(builder, operand, map, shape);
  return std::nullopt;
}

// What remains a Reshape merges axes; the rest become views.
std::optional<Value> fold_reshape(Builder& builder, Node& node) {
  const Tensor x{&builder, node.operands[0]};
  const Dims from = x.shape();
  const Dims& to = node.type.shape;
  const Node& inner = builder.node(x);
  if (inner.is<Reshape>()) return reshape({&builder, inner.operands[0]}, to);
  if (const auto* data = inner.get_if<Constant>()) return builder.add(*data, {}, node.type);
  if (const auto* view_op = inner.get_if<View>()) {
    const Tensor source{&builder, inner.operands[0]};
    const Dims whole = source.shape();
    if (product(whole) == product(from) &&
        AffineMap::identity(source.rank()).reshaped(whole, from) == view_op->map) {
      return reshape(source, to);
    }
    if (const auto map = view_op->map.reshaped(from, to)) return view(source, *map, to);
  } else if (const auto map = AffineMap::identity(x.rank()).reshaped(from, to)) {
    return view(x, *map, to);
  }
  return std::nullopt;
}

std::optional<Value> fold_gather(Builder& builder, Node& node) {
  auto& [map, starts] = std::get<Gather>(node.op);
  const Tensor x{&builder, node.operands[0]};
  if (x.type().size() == 0) return zeros(builder, node.type);
  if (const auto splat = splat_value(builder.function(), x)) {
    return constant(builder, *splat, node.type.shape);
  }
  map = map.canonical(node.type.shape);
  fold_starts(builder, map, starts, node.operands, true);
  if (starts.axes.empty()) return view(x, map, node.type.shape);
  return std::nullopt;
}

// The one view that two neighbouring pieces are the halves of, if there is one.
std::optional<Value> join_views(Builder& builder, Value first, Value second, int64_t axis) {
  const Node& a = builder.node(first);
  const Node& b = builder.node(second);
  if (!a.is<View>() || !b.is<View>() || a.operands[0] != b.operands[0]) return std::nullopt;
  AffineMap map = a.as<View>().map;
  const AffineMap& next = b.as<View>().map;
  const int64_t extent = a.type.shape[axis];
  Dims shape = a.type.shape;
  shape[axis] += b.type.shape[axis];
  // A piece of extent 1 has no direction of its own, so the step to its neighbour gives one.
  for (size_t s = 0; extent == 1 && s < map.offsets.size(); ++s) {
    if (next.offsets[s] == map.offsets[s]) continue;
    map.axes[axis] = static_cast<int64_t>(s);
    map.steps[axis] = next.offsets[s] - map.offsets[s];
  }
  AffineMap second_half = AffineMap::identity(a.type.rank());
  second_half.offsets[axis] = extent;
  if (map.then(second_half).canonical(b.type.shape) != next) return std::nullopt;
  return view({&builder, a.operands[0]}, map, shape);
}

std::optional<Value> fold_concatenate(Builder& builder, Node& node) {
  const int64_t axis = node.as<Concatenate>().axis;
  Values pieces;
  for (Value piece : node.operands) {
    if (builder.node(piece).type.size() == 0) continue;
    const auto joined =
        pieces.empty() ? std::nullopt : join_views(builder, pieces.back(), piece, axis);
    if (joined) {
      pieces.back() = *joined;
    } else {
      pieces.push_back(piece);
    }
  }
  if (pieces.size() == 1) return pieces[0];
  node.operands = std::move(pieces);
  return std::nullopt;
}

// Padding at the ends of a single axis is a concatenation.
std::optional<Value> fold_pad(Builder& builder, Node& node) {
  auto& [low, interior] = std::get<Pad>(node.op);
  const Tensor x{&builder, node.operands[0]};
  const Tensor fill{&builder, node.operands[1]};
  const Dims& shape = node.type.shape;
  if (fill.rank() > 0) return std::nullopt;
  const auto splat = splat_value(builder.function(), x);
  if (x.type().size() == 0 || (splat && splat == splat_value(builder.function(), fill))) {
    return broadcast(fill, shape);
  }
  Dims padded_axes;
  for (int64_t a = 0; a < x.rank(); ++a) {
    if (x.extent(a) == 1) interior[a] = 0;
    if (x.extent(a) != shape[a]) padded_axes.push_back(a);
  }
  if (padded_axes.empty()) return x;
  const int64_t axis = padded_axes[0];
  if (padded_axes.size() > 1 || interior[axis] != 0) return std::nullopt;
  const auto margin = [&](int64_t extent) {
    Dims margin_shape = shape;
    margin_shape[axis] = extent;
    return broadcast(fill, margin_shape);
  };
  const int64_t high = shape[axis] - low[axis] - x.extent(axis);
  return concatenate({{margin(low[axis]), x, margin(high)}}, axis);
}

}  // namespace

bool fold_starts(const Builder& builder, AffineMap& map, Starts& starts, Values& operands,
                 bool clamps) {
  const size_t first = operands.size() - starts.axes.size();
  for (size_t j = starts.axes.size(); j-- > 0;) {
    const int64_t limit = starts.limits[j];
    if (const auto known = splat_value(builder.function(), operands[first + j])) {
      const bool huge = known->dtype == DType::kU64 && known->to_int() < 0;
      const int64_t start = huge ? limit + 1 : known->to_int();
      if (!clamps && (start < 0 || start > limit)) return false;
      map.offsets[starts.axes[j]] += std::clamp<int64_t>(start, 0, limit);
    } else if (limit > 0 || !clamps) {
      continue;
    }
    starts.axes.erase(starts.axes.begin() + j);
    starts.limits.erase(starts.limits.begin() + j);
    operands.erase(operands.begin() + first + j);
  }
  return true;
}

std::optional<Value> fold_movement(Builder& builder, Node& node) {
  if (node.is<View>()) return fold_view(builder, node);
  if (node.is<Reshape>()) return fold_reshape(builder, node);
  if (node.is<Gather>()) return fold_gather(builder, node);
  if (node.is<Concatenate>()) return fold_concatenate(builder, node);
  if (node.is<Pad>()) return fold_pad(builder, node);
  return std::nullopt;
}

}  // namespace pronghorn::graph
