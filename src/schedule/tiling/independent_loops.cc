#include "schedule/tiling/independent_loops.h"

#include <algorithm>

#include "base/hash_map.h"
#include "graph/axis_rules.h"
#include "graph/ops.h"
#include "graph/rewriter.h"
#include "schedule/stored_values.h"
#include "schedule/tiling/axis_classes.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;

// Two vectors of lanes hide some latency. Fewer would make a tile slower than its share.
constexpr int64_t kMinLanes = 16;
// A product wants this many rows, but two tiles of a few rows each still beat one core.
constexpr int64_t kWantedProductRows = 24;
constexpr int64_t kMinProductRows = 8;
// Of the loop's state in one tile, so that it stays in the first cache.
constexpr int64_t kTileBytes = 8 << 10;

// Padding copies the loop's operands and results, which must cost little beside its work.
bool is_worth_padding(const While& loop, int64_t state_bytes) {
  constexpr int64_t kUsualTrips = 16;
  constexpr double kWorkPerCopy = 16;
  double copied = 0;
  for (Value parameter : loop.body->parameters)
    copied += static_cast<double>(loop.body->type(parameter).bytes());
  const auto trips = static_cast<double>(loop.trips != 0 ? loop.trips : kUsualTrips);
  return trips * loop.body->size() * static_cast<double>(state_bytes) >= kWorkPerCopy * copied;
}

// What has no lanes is repeated in every tile, so it must be small, or a small part of the whole.
bool repeats_little(const Function& body, const Dims& axes, int64_t tiles) {
  constexpr double kMostShare = 0.5;
  const auto is_small = [&](Value result) {
    return axes[result] != kWhole || body.type(result).size() < 2 * kMinLanes;
  };
  if (std::ranges::all_of(body.results, is_small)) return true;
  double repeated = 0;
  double divided = 0;
  for (Value value = 0; value < body.size(); ++value) {
    const Node& node = body[value];
    if (is_tuple(node.op) || is_index_map(node)) continue;
    // Whatever comes out of a product, a reduction or a routine may have taken any time.
    if (axes[value] == kWhole && (node.is<Dot>() || node.is<Result>()) && node.type.size() > 1)
      return false;
    (axes[value] == kWhole ? repeated : divided) += static_cast<double>(node.type.size());
  }
  return repeated * static_cast<double>(tiles) <= kMostShare * divided;
}

// Along some axis of the carried value `state`.
std::optional<LoopTiling> tile_along(const While& loop, AxisClasses& classes, Value state) {
  const Function& body = *loop.body;
  for (int64_t axis = 0; axis < body.type(state).rank(); ++axis) {
    const size_t lanes = classes.find(body, state, axis);
    const int64_t extent = classes.extent(lanes);
    const int64_t rows = body.type(state).shape[axis];
    const bool has_long_rows = classes.has_long_rows(lanes, kMinLanes);
    int64_t most = has_long_rows ? std::min(rows, body.type(state).size() / (4 * kMinLanes))
                                 : rows / kMinLanes;
    if (classes.has_products()) {
      most = std::min(
          most, std::max(rows / kWantedProductRows, std::min<int64_t>(rows / kMinProductRows, 2)));
    }
    const int64_t bytes = body.type(state).bytes();
    const TileSize size =
        choose_tile_size(extent, bytes / kTileBytes, most, is_worth_padding(loop, bytes));
    auto axes = size.whole_tiles() > 1 ? classes.members(lanes) : std::nullopt;
    if (!axes) continue;
    LoopTiling tiling{size, {}, *std::move(axes)};
    // One more unit in each tile takes in the leftover without making an odd tile.
    if (size.leftover() != 0) tiling.size.units = ceil_div(extent, size.whole_tiles());
    for (Value parameter : body.parameters)
      tiling.operand_axes.push_back(tiling.axes[&body][parameter]);
    if (repeats_little(body, tiling.axes[&body], size.whole_tiles())) return tiling;
  }
  return std::nullopt;
}

class Slicer {
 public:
  explicit Slicer(const LoopTiling& tiling) : tiling_(tiling) {}

  Op sliced(Op op) {
    if (std::holds_alternative<Reduce>(op) || std::holds_alternative<Scatter>(op)) return op;
    for (Region* region : regions(op)) *region = sliced(**region);
    return op;
  }

 private:
  Region sliced(const Function& source) {
    if (const auto done = done_.find(&source); done != done_.end()) return done->second;
    const Dims& axes = tiling_.axes.at(&source);
    const auto type = [&](Value value) { return tiling_.size.of(source.type(value), axes[value]); };
    Builder builder;
    Values parameters;
    for (Value value : source.parameters) parameters.push_back(builder.parameter(type(value)));
    const Values results =
        replay(builder, source, parameters, [&](Value value, Values operands) -> Values {
          const Node& node = source[value];
          if (!is_tuple(node.op)) return {builder.add(node.op, std::move(operands), type(value))};
          std::vector<ArrayType> types;
          types.reserve(node.result_count);
          for (uint32_t i = 0; i < node.result_count; ++i)
            types.push_back(type(result_of(value, i)));
          return builder.add_tuple(sliced(node.op), std::move(operands), types);
        });
    return done_[&source] = std::move(builder).finish(results);
  }

  const LoopTiling& tiling_;
  HashMap<const Function*, Region> done_;
};

}  // namespace

std::optional<LoopTiling> find_loop_tiling(const Function& function, Value value) {
  const auto* loop = function[value].get_if<While>();
  if (loop == nullptr || has_effects(*loop) || loop->body->results.empty()) return std::nullopt;
  const Function& body = *loop->body;
  const auto size = [&](Value state) { return body.type(state).size(); };
  Values states;
  for (Value carried : std::span(body.parameters).first(body.results.size())) {
    if (size(carried) >= 2 * kMinLanes) states.push_back(carried);
  }
  if (states.empty()) return std::nullopt;
  // The smallest offers the fewest axes, unless all lanes share it.
  std::ranges::stable_sort(states, {}, size);
  AxisClasses classes(*loop);
  if (auto tiling = tile_along(*loop, classes, states[0])) return tiling;
  const auto* next = std::ranges::find_if(
      states, [&](Value state) { return size(state) >= kMinLanes * size(states[0]); });
  return next == states.end() ? std::nullopt : tile_along(*loop, classes, *next);
}

Values add_tiled_loop(Builder& builder, const Function& source, Value value,
                      const LoopTiling& tiling, const Values& operands) {
  Builder body;
  body.set_location(source[value].location);
  Values parameters;
  std::vector<ArrayType> tile_types;
  for (size_t i = 0; i < operands.size(); ++i) {
    tile_types.push_back(tiling.size.of(builder.type(operands[i]), tiling.operand_axes[i]));
    parameters.push_back(body.parameter(tile_types.back()));
    if (const auto splat = splat_value(builder.function(), operands[i])) {
      parameters.back() = is_arbitrary(builder.function(), operands[i])
                              ? arbitrary(body, tile_types.back())
                              : constant(body, *splat, tile_types.back().shape);
    }
  }
  std::vector<ArrayType> types = result_types(source, value);
  tile_types.resize(types.size());
  Values results = body.add_tuple(Slicer(tiling).sliced(source[value].op), parameters, tile_types);

  const int64_t count = ceil_div(tiling.size.extent, tiling.size.units);
  const TileSize all{tiling.size.extent, count * tiling.size.units};
  Values padded = operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const int64_t axis = tiling.operand_axes[i];
    if (axis == kWhole || all.units == all.extent) continue;
    const Tensor x{&builder, operands[i]};
    const int64_t missing = all.of(x.type(), axis).shape[axis] - x.extent(axis);
    padded[i] = concatenate({{x, slice_axis(x, axis, 0, missing)}}, axis);
  }

  // Each tile gives its own copy of a result that has no lanes.
  Tiled op{nullptr, count, tiling.operand_axes, {}};
  for (size_t i = 0; i < types.size(); ++i) {
    op.result_axes.push_back(std::max<int64_t>(tiling.operand_axes[i], 0));
    types[i] = all.of(types[i], tiling.operand_axes[i]);
    if (tiling.operand_axes[i] != kWhole) continue;
    results[i] = reshape({&body, results[i]}, join({{1}}, types[i].shape));
    types[i].shape = join({{count}}, types[i].shape);
  }
  op.body = std::move(body).finish(results);
  results = builder.add_tuple(std::move(op), padded, types);
  for (size_t i = 0; i < types.size(); ++i) {
    const Tensor x{&builder, results[i]};
    const int64_t axis = tiling.operand_axes[i];
    results[i] = axis == kWhole ? index_axis(x, 0, 0)
                                : slice_axis(x, axis, 0, builder.shape(operands[i])[axis]);
  }
  return results;
}

}  // namespace pronghorn::schedule
