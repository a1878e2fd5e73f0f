// Reductions over axes and over sliding windows.

#include <algorithm>
#include <array>
#include <optional>

#include "graph/rewriter.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"
#include "stablehlo/import/window.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;
using graph::Function;

// (value, index) pairs, as a combiner of argmax or argmin takes them.
struct Candidates {
  Tensor a, a_index, b, b_index;
};

Tensor is_better(Tensor x, Tensor y, bool largest) { return largest ? x > y : x < y; }

// JAX's combiner prefers the earlier of two NaNs only because it meets that one first.
graph::Values ordered_arg_extreme(const Candidates& c, bool largest) {
  const Tensor keeps = is_better(c.a, c.b, largest) | not_equal(c.a, c.a);
  const Tensor keeps_index = keeps | (equal(c.a, c.b) & (c.a_index < c.b_index));
  return {select(keeps, c.a, c.b), select(keeps_index, c.a_index, c.b_index)};
}

// The same choice in any order: the later index wins only if it is strictly better.
graph::Values commutative_arg_extreme(const Candidates& c, bool largest) {
  const auto holds = [&](Tensor x, Tensor y) {
    return (largest ? x >= y : x <= y) | not_equal(x, x);
  };
  const Tensor a_is_earlier = c.a_index < c.b_index;
  const Tensor keeps = select(a_is_earlier, holds(c.a, c.b), ~holds(c.b, c.a));
  return {select(keeps, c.a, c.b), select(keeps, c.a_index, c.b_index)};
}

// The builder merges equal nodes, so building the pattern beside the combiner compares the two.
Region recognise_arg_extreme(const Function& combiner) {
  if (combiner.parameters.size() != 4) return nullptr;
  Builder builder;
  const graph::Values parameters = parameters_like(builder, combiner);
  const Tensors p = as_tensors(builder, parameters);
  if (p[0].dtype() != p[2].dtype() || p[1].dtype() != p[3].dtype() || !is_integer(p[1].dtype()) ||
      is_complex(p[0].dtype())) {
    return nullptr;
  }
  const Candidates candidates = {p[0], p[1], p[2], p[3]};
  const graph::Values results = builder.inline_call(combiner, parameters);
  for (bool largest : {true, false}) {
    if (results != ordered_arg_extreme(candidates, largest)) continue;
    const graph::Values commutative = commutative_arg_extreme(candidates, largest);
    return std::move(builder).finish(commutative);
  }
  return nullptr;
}

// The operands of reduce and reduce_window.
struct Reduction {
  explicit Reduction(Instruction& op) : combiner(op.scalar_region(0)) {
    const size_t count = op.operands().size() / 2;
    require(count > 0 && op.operands().size() % 2 == 0, "it needs an initial value for each input");
    inputs = promote_for(*combiner, op.operands_from(0).first(count));
    initial = promote_for(*combiner, op.operands_from(count));
    for (size_t i = 0; i < count; ++i) {
      require(inputs[i].shape() == inputs[0].shape() && initial[i].rank() == 0,
              "its inputs must have one shape, and its initial values must be scalars");
    }
  }

  Region combiner;
  Tensors inputs;
  Tensors initial;
};

Tensors reduce_axes(Instruction& op, const Reduction& reduction, Dims axes) {
  std::ranges::sort(axes);
  graph::Reduce reduce = {.axes = std::move(axes), .combiner = reduction.combiner};
  if (const std::optional<Primitive> primitive = single_primitive(*reduce.combiner)) {
    reduce.reorderable = info(*primitive).commutative;
  } else if (Region commutative = recognise_arg_extreme(*reduce.combiner)) {
    reduce.combiner = std::move(commutative);
    reduce.reorderable = true;
  }
  return op.add_tuple(std::move(reduce), joined(reduction.inputs, reduction.initial));
}

Tensors lower_reduce(Instruction& op) {
  return reduce_axes(op, Reduction(op), op.attributes().integers("dimensions"));
}

// A window that covers each prefix, or each suffix, of one axis.
struct Scan {
  int64_t axis = 0;
  bool reverse = false;
};

std::optional<Scan> as_scan(const Window& window, const Dims& shape) {
  const auto is_used = [](const WindowAxis& axis) { return axis != WindowAxis(); };
  if (std::ranges::count_if(window, is_used) != 1) return std::nullopt;
  const int64_t axis = std::ranges::find_if(window, is_used) - window.begin();
  const int64_t extent = shape[axis];
  if (window[axis] == WindowAxis{.size = extent, .low = extent - 1}) return Scan{axis, false};
  if (window[axis] == WindowAxis{.size = extent, .high = extent - 1}) return Scan{axis, true};
  return std::nullopt;
}

// Either zero counts as the identity of a sum.
bool is_identity(Primitive primitive, Tensor initial) {
  const graph::Node& node = initial.builder->node(initial);
  if (node.is(kComplex)) {
    return is_identity(primitive, {initial.builder, node.operands[0]}) &&
           is_identity(kAdd, {initial.builder, node.operands[1]});
  }
  const std::optional<Scalar> value = splat_value(initial.builder->function(), initial);
  if (!value) return false;
  if (primitive == kAdd && value->bits == 0) return true;
  if (is_native(value->dtype)) return value == right_identity(primitive, value->dtype);
  if (!is_float(value->dtype)) return primitive == kMul && value->bits == 1;
  return right_identity(primitive, DType::kF64) ==
         Scalar::of_double(DType::kF64, value->to_double());
}

// Each step combines every element with the one twice as far back as in the step before.
Tensors scan_by_doubling(const Reduction& reduction, Scan scan) {
  Tensors running = reduction.inputs;
  const Dims none(running[0].rank(), 0);
  for (int64_t distance = 1; distance < running[0].extent(scan.axis); distance *= 2) {
    Dims low = none;
    Dims high = none;
    low[scan.axis] = scan.reverse ? -distance : distance;
    high[scan.axis] = -low[scan.axis];
    Tensors shifted;
    for (Tensor x : running) {
      shifted.push_back(pad(x, reduction.initial[shifted.size()], low, high, none));
    }
    running = map_elements(*reduction.combiner,
                           scan.reverse ? joined(running, shifted) : joined(shifted, running));
  }
  return running;
}

// Reducing each prefix anew would take quadratic time.
std::optional<Tensors> lower_scan(const Reduction& reduction, Scan scan) {
  const std::optional<Primitive> primitive = single_primitive(*reduction.combiner);
  // As the specification requires, a combiner that we do not know is taken to be associative, with
  // the initial values as its identity.
  if (!primitive) return scan_by_doubling(reduction, scan);
  if (!info(*primitive).commutative || !is_identity(*primitive, reduction.initial[0])) {
    return std::nullopt;
  }
  const Tensor x = reduction.inputs[0];
  const bool is_ordinary = *primitive == kMul || *primitive == kMin || *primitive == kMax;
  if (*primitive != kAdd && (!is_ordinary || is_complex(x.dtype()))) {
    return scan_by_doubling(reduction, scan);
  }
  const graph::Cumulative running = {*primitive, scan.axis, scan.reverse};
  return Tensors{{x.builder, x.builder->add(running, {x}, x.type())}};
}

// The axes that sliding_windows adds to an array of `rank`.
Dims window_axes(Tensor windows, int64_t rank) {
  return other_axes(windows.rank(), sequence(rank));
}

Tensors lower_reduce_window(Instruction& op) {
  Reduction reduction(op);
  const Dims shape = reduction.inputs[0].shape();
  const int64_t rank = std::ssize(shape);
  const Window window =
      read_window(op.attributes(), op.attributes().integers("window_dimensions", rank),
                  "base_dilations", "window_dilations");
  if (const std::optional<Scan> scan = as_scan(window, shape)) {
    if (std::optional<Tensors> results = lower_scan(reduction, *scan)) return *std::move(results);
  }
  for (size_t i = 0; i < reduction.inputs.size(); ++i) {
    reduction.inputs[i] = sliding_windows(reduction.inputs[i], reduction.initial[i], window);
  }
  return reduce_axes(op, reduction, window_axes(reduction.inputs[0], rank));
}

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
  const Tensor chosen = {
      &builder, builder.add_tuple(choose, {values, places, zero, nowhere},
                                  {{{x.dtype(), source.shape()}, {counter, source.shape()}}})[1]};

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
  const graph::Value result =
      builder.add_tuple(accumulate, {flat, source, chosen}, {{flat.type()}})[0];
  return {reshape(Tensor{&builder, result}, x.shape())};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.reduce", lower_reduce},
    {"stablehlo.reduce_window", lower_reduce_window},
    {"stablehlo.select_and_scatter", lower_select_and_scatter},
});

}  // namespace

Rules reduction_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
