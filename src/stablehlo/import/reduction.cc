// Reductions over axes and over sliding windows.

#include <algorithm>
#include <array>
#include <optional>

#include "graph/rewriter.h"
#include "stablehlo/import/combine.h"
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
  const graph::Values parameters = graph::parameters_like(builder, combiner);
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
    require(combiner->results.size() == count, "its region has the wrong number of results");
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

Tensors reduce_axes(const Reduction& reduction, Dims axes) {
  std::ranges::sort(axes);
  graph::Reduce reduce = {.axes = std::move(axes), .combiner = reduction.combiner};
  if (const std::optional<Primitive> primitive = single_primitive(*reduce.combiner)) {
    reduce.reorderable = info(*primitive).commutative;
  } else if (Region commutative = recognise_arg_extreme(*reduce.combiner)) {
    reduce.combiner = std::move(commutative);
    reduce.reorderable = true;
  }
  return add_reduce(std::move(reduce), reduction.inputs, reduction.initial);
}

Tensors lower_reduce(Instruction& op) {
  return reduce_axes(Reduction(op), op.attributes().integers("dimensions"));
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
  return reduce_axes(reduction, window_axes(reduction.inputs[0], rank));
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.reduce", lower_reduce},
    {"stablehlo.reduce_window", lower_reduce_window},
});

}  // namespace

Rules reduction_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
