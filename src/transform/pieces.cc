#include "transform/pieces.h"

#include <algorithm>
#include <ranges>
#include <vector>

namespace pronghorn::transform {
namespace {

using namespace graph;

// Each addition looks at every piece, so a longer sum of slices would be quadratic.
constexpr size_t kMaxMergedPieces = 64;
// In elements. Shorter rows would want vectors across them, which a gather makes slow.
constexpr int64_t kMinRowLength = 32;
constexpr int64_t kMaxRows = 1 << 16;
// A loop over so few rows is unrolled, which makes each row's number a constant.
constexpr int64_t kMaxUnrolledRows = 4;
constexpr int64_t kMinRotatedSize = 4096;

bool is_rotation(const std::vector<int32_t>& table) {
  return std::ranges::equal(
      table, std::views::iota(size_t{0}, table.size()), {}, {},
      [&](size_t i) { return static_cast<int32_t>((table[0] + i) % table.size()); });
}

// The axis of their source along which the pieces' `axis` moves.
std::optional<int64_t> axis_of_rows(const Builder& builder, const Values& pieces, int64_t axis) {
  for (Value piece : pieces) {
    const auto* view = builder.node(piece).get_if<View>();
    if (view == nullptr) return axis;
    if (view->map.steps[axis] != 0) return view->map.axes[axis];
  }
  const Value source = builder.node(pieces[0]).operands[0];
  return builder.rank(source) == builder.rank(pieces[0]) ? std::optional(axis) : std::nullopt;
}

}  // namespace

std::optional<Tensor> add_disjoint_pieces(Tensor x, Tensor y) {
  Builder& builder = *x.builder;
  const Node a = builder.node(x);
  const Node b = builder.node(y);
  if (!a.is<Concatenate>() || a.op != b.op ||
      a.operands.size() + b.operands.size() > kMaxMergedPieces) {
    return std::nullopt;
  }
  const int64_t axis = a.as<Concatenate>().axis;
  Dims cuts = {0};
  for (const Node* node : {&a, &b}) {
    int64_t end = 0;
    for (Value piece : node->operands) cuts.push_back(end += builder.node(piece).type.shape[axis]);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  std::vector<Tensor> pieces;
  for (size_t i = 1; i < cuts.size(); ++i) {
    const Tensor left = slice_axis(x, axis, cuts[i - 1], cuts[i]);
    const Tensor right = slice_axis(y, axis, cuts[i - 1], cuts[i]);
    if (!splat_value(builder.function(), left) && !splat_value(builder.function(), right)) {
      return std::nullopt;
    }
    pieces.push_back(left + right);
  }
  return concatenate(pieces, axis);
}

std::optional<Tensor> gather_rows(Builder& builder, const Values& pieces, int64_t axis,
                                  const ArrayType& result) {
  const int64_t rows = result.shape[axis];
  const bool has_long_rows = product(std::span(result.shape).subspan(axis + 1)) >= kMinRowLength;
  const bool has_few_rows = rows <= kMaxUnrolledRows && result.size() >= kMinRotatedSize;
  if (rows > kMaxRows || (!has_long_rows && !has_few_rows)) return std::nullopt;
  const auto source_of = [&](Value piece) {
    return builder.node(piece).is<View>() ? builder.node(piece).operands[0] : piece;
  };
  const Value source = source_of(pieces[0]);
  if (std::ranges::any_of(pieces, [&](Value piece) { return source_of(piece) != source; }))
    return std::nullopt;
  const std::optional<int64_t> along = axis_of_rows(builder, pieces, axis);
  if (!along || builder.shape(source)[*along] > INT32_MAX) return std::nullopt;
  std::optional<AffineMap> within_row;
  std::vector<int32_t> table;
  for (Value piece : pieces) {
    const Node& node = builder.node(piece);
    AffineMap map = node.is<View>() ? node.as<View>().map
                                    : AffineMap::identity(result.rank()).canonical(node.type.shape);
    if (map.steps[axis] != 0 && map.axes[axis] != *along) return std::nullopt;
    for (int64_t i = 0; i < node.type.shape[axis]; ++i) {
      table.push_back(static_cast<int32_t>(map.offsets[*along] + i * map.steps[axis]));
    }
    map.offsets[*along] = map.steps[axis] = 0;
    map.axes[axis] = AffineMap::kBroadcast;
    if (contains(map.axes, *along) || map != within_row.value_or(map)) return std::nullopt;
    within_row = std::move(map);
  }
  if (!has_long_rows && !is_rotation(table)) return std::nullopt;
  const ArrayType numbers{DType::kS32, {rows}};
  const Tensor starts = has_long_rows
                            ? constant(builder, numbers, Bytes(std::as_bytes(std::span(table))))
                            : (iota(builder, numbers, 0) + table[0]) % rows;
  const Gather gather{*within_row, {{*along}, {builder.shape(source)[*along] - 1}, true}};
  return Tensor{&builder,
                builder.add(gather, {source, broadcast(starts, result.shape, {axis})}, result)};
}

}  // namespace pronghorn::transform
