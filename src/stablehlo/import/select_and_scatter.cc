// The gradient of pooling: a reduction chooses a place in each window, and the source goes there.

#include <algorithm>
#include <array>

#include "stablehlo/import/combine.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"
#include "stablehlo/import/window.h"

namespace pronghorn::stablehlo {
namespace {

using graph::Function;

// Keeps the (value, place) that `select` prefers. Padding has a negative place, and is never kept.
Region selecting_combiner(const Function& selector, DType value, DType place, bool is_padded) {
  Builder builder;
  const Tensors p = scalar_parameters(builder, {{value, place, value, place}});
  const Tensors prefers_kept = map_elements(selector, {{p[0], p[2]}});
  require(prefers_kept.size() == 1, "its select region must return one value");
  Tensor keeps = prefers_kept[0] & (p[1] >= 0);
  if (is_padded) keeps = keeps | (p[3] < 0);
  const graph::Values results = {select(keeps, p[0], p[2]), select(keeps, p[1], p[3])};
  return std::move(builder).finish(results);
}

// The inverse of sliding_windows, for windows that do not overlap. `shape` is that of its operand.
Tensor join_windows(Tensor windows, Tensor fill, const Window& window, const Dims& shape) {
  const int64_t rank = std::ssize(shape);
  Dims order, gaps, merged, low, high;
  int64_t window_axis = rank;
  for (int64_t a = 0; a < rank; ++a) {
    const WindowAxis& axis = window[a];
    const bool is_long = axis.size != 1;
    order.push_back(a);
    gaps.push_back(0);
    if (is_long) order.push_back(window_axis++);
    if (is_long) gaps.push_back(axis.stride - axis.size);
    merged.push_back(windows.extent(a) * (is_long ? axis.stride : 1));
    low.push_back(-axis.low);
    high.push_back(shape[a] + axis.low - (is_long ? merged[a] : (merged[a] - 1) * axis.stride + 1));
  }
  const Dims none(order.size(), 0);
  Dims interior;
  for (const WindowAxis& axis : window) interior.push_back(axis.size != 1 ? 0 : axis.stride - 1);
  const Tensor tiles = checked_pad(transpose(windows, order), fill, none, gaps, none);
  return pad(reshape(tiles, merged), fill, low, high, interior);
}

Tensors lower_select_and_scatter(Instruction& op) {
  Builder& builder = op.builder();
  const Tensor x = op.operand(0);
  const Region scatter = op.scalar_region(1);
  const Tensors promoted = promote_for(*scatter, {{op.operand(2), op.operand(1)}});
  const Tensor initial = promoted[0];
  const Tensor source = promoted[1];
  const int64_t rank = x.rank();
  const int64_t size = x.type().size();
  const Window window =
      read_window(op.attributes(), op.attributes().integers("window_dimensions", rank, 1), "", "");
  require(source.shape() == window_positions(window, x.shape()),
          "its source must have one element for each window");
  if (size == 0 || source.type().size() == 0) return {broadcast(initial, x.shape())};

  // Each element's place is its row-major position in x.
  const DType counter = size > INT32_MAX ? DType::kS64 : DType::kS32;
  const Tensor nowhere = constant(builder, Scalar::of_int(counter, -1));
  const Tensor zero = zeros(builder, {x.dtype(), {}});
  const Tensor values = sliding_windows(x, zero, window);
  const Tensor places =
      sliding_windows(reshape(iota(builder, {counter, {size}}, 0), x.shape()), nowhere, window);
  const bool is_padded = std::ranges::any_of(
      window, [](const WindowAxis& axis) { return axis.low > 0 || axis.high > 0; });
  const graph::Reduce choose = {
      .axes = window_axes(values, rank),
      .combiner = selecting_combiner(*op.scalar_region(0), x.dtype(), counter, is_padded)};
  const Tensor chosen = add_reduce(choose, {{values, places}}, {{zero, nowhere}})[1];

  if (std::ranges::all_of(window,
                          [](const WindowAxis& axis) { return axis.size <= axis.stride; })) {
    const Tensors combined = map_elements(*scatter, {{broadcast(initial, source.shape()), source}});
    require(combined.size() == 1, "its scatter region must return one value");
    const auto spread = [&](Tensor y) { return broadcast(y, values.shape(), sequence(rank)); };
    const Tensor windows = select(equal(places, spread(chosen)), spread(combined[0]), initial);
    return {join_windows(windows, initial, window, x.shape())};
  }
  const graph::Scatter accumulate = {
      .map = {{0}, Dims(rank, graph::AffineMap::kBroadcast), Dims(rank, 0)},
      .starts = {{0}, {size - 1}},
      .combiner = scatter};
  const Tensor flat = broadcast(initial, {size});
  return {reshape(add_scatter(accumulate, {&flat, 1}, {&source, 1}, {&chosen, 1})[0], x.shape())};
}

constexpr auto kRules =
    std::to_array<Rule>({{"stablehlo.select_and_scatter", lower_select_and_scatter}});

}  // namespace

Rules select_and_scatter_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
