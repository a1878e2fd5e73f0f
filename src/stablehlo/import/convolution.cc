// A convolution is a contraction of the kernel with overlapping windows of the input.
//
// Dilating the input by L puts zeros between its elements, and multiplying by those would waste all
// but 1/L of the work. Instead outputs are split into L phases: output q*L + r reads the undilated
// input from q on, with every L-th tap of the kernel. The phase is then one more output axis.

#include <array>

#include "stablehlo/import/contraction.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/window.h"

namespace pronghorn::stablehlo {
namespace {

using graph::AffineMap;

int64_t floor_div(int64_t a, int64_t b) { return a >= 0 ? a / b : -ceil_div(-a, b); }

// Neighbouring phases of one spatial axis that have equally many taps.
struct Phases {
  int64_t count = 1;
  int64_t taps = 0;
  int64_t first_tap = 0;  // of the first phase; that of each next phase is one lower
};

// How one spatial axis is computed.
struct Plan {
  WindowAxis window;  // over the input, as large as the phase with the most taps needs
  int64_t positions = 0;
  int64_t period = 1;  // the number of phases
  absl::InlinedVector<Phases, 2> phases;
  int64_t skipped = 0;  // outputs computed before the first that is wanted
  int64_t wanted = 0;
};

Plan plan_axis(const WindowAxis& window, int64_t extent, bool may_use_phases) {
  const int64_t wanted = window.positions(extent);
  const int64_t period = window.base_dilation;
  if (!may_use_phases || period == 1 || extent == 1 || window.stride != 1 || window.dilation != 1) {
    return {window, wanted, 1, {{.taps = window.size}}, 0, wanted};
  }
  // Output o is phase r at position q, where q * period + r = o + shift.
  const int64_t shift = period - 1 - window.low;
  const int64_t first = floor_div(shift, period);
  const int64_t last = floor_div(shift + wanted - 1, period);
  const int64_t most_taps = ceil_div(window.size, period);
  Plan plan = {.window = {.size = most_taps, .low = -first, .high = last + most_taps - extent},
               .positions = last - first + 1,
               .period = period,
               .skipped = shift - first * period,
               .wanted = wanted};
  const int64_t longer = window.size % period;
  plan.phases.push_back({period - longer, window.size / period, period - 1});
  if (longer > 0) plan.phases.push_back({longer, most_taps, longer - 1});
  return plan;
}

// Operands with the axes (batch, spatial..., feature) and (spatial..., input, output feature).
struct Convolution {
  Tensor input;
  Tensor kernel;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  std::vector<Plan> plans;
  DType result = DType::kF32;

  int64_t spatial_rank() const { return std::ssize(plans); }
  int64_t groups() const { return feature_groups * batch_groups; }
};

// Axes are added to the map and the shape together.
struct ViewBuilder {
  explicit ViewBuilder(Tensor source) : source(source), map(AffineMap::origin(source.rank())) {}

  int64_t add(int64_t extent, int64_t source_axis, int64_t step = 1) {
    map.add_axis(source_axis, step);
    shape.push_back(extent);
    return std::ssize(shape) - 1;
  }
  Tensor build() const {
    check_shape(shape);
    return view(source, map, shape);
  }

  Tensor source;
  AffineMap map;
  Dims shape;
};

// The result has the axes (group, batch, positions..., phases..., output feature).
Tensor contract_phases(const Convolution& conv, std::span<const Phases> chosen) {
  const int64_t spatial_rank = conv.spatial_rank();
  const int64_t feature_axis = spatial_rank + 1;
  const int64_t batch = conv.input.extent(0) / conv.batch_groups;
  const int64_t inputs = conv.kernel.extent(spatial_rank);
  const int64_t outputs = conv.kernel.extent(feature_axis) / conv.groups();

  ViewBuilder lhs(conv.input);
  ViewBuilder rhs(conv.kernel);
  graph::Dot axes = {.lhs_batch = {0}, .rhs_batch = {0}};
  const bool groups_batch = conv.batch_groups > 1;
  lhs.add(conv.groups(), groups_batch ? 0 : feature_axis, groups_batch ? batch : inputs);
  rhs.add(conv.groups(), feature_axis, outputs);
  lhs.add(batch, 0);
  for (int64_t s = 0; s < spatial_rank; ++s) {
    lhs.add(conv.plans[s].positions, s + 1, conv.plans[s].window.stride);
  }
  for (int64_t s = 0; s < spatial_rank; ++s) {
    const Plan& plan = conv.plans[s];
    axes.lhs_contracting.push_back(lhs.add(chosen[s].taps, s + 1, plan.window.dilation));
    axes.rhs_contracting.push_back(rhs.add(chosen[s].taps, s, plan.period));
    rhs.map.offsets[s] = chosen[s].first_tap;
  }
  axes.lhs_contracting.push_back(lhs.add(inputs, feature_axis));
  axes.rhs_contracting.push_back(rhs.add(inputs, spatial_rank));
  for (int64_t s = 0; s < spatial_rank; ++s) rhs.add(chosen[s].count, s, -1);
  rhs.add(outputs, feature_axis);
  return contract(lhs.build(), rhs.build(), std::move(axes), conv.result);
}

// Joins the contractions for every choice of phases on the axes that `chosen` leaves open.
Tensor contract_all_phases(const Convolution& conv, std::vector<Phases>& chosen) {
  const int64_t axis = std::ssize(chosen);
  if (axis == conv.spatial_rank()) return contract_phases(conv, chosen);
  Tensors pieces;
  for (const Phases& phases : conv.plans[axis].phases) {
    chosen.push_back(phases);
    pieces.push_back(contract_all_phases(conv, chosen));
    chosen.pop_back();
  }
  return concatenate(pieces, 2 + conv.spatial_rank() + axis);
}

// The result has the axes (batch, spatial..., feature).
Tensor convolve(Convolution conv) {
  const int64_t spatial_rank = conv.spatial_rank();
  Dims low = {0}, high = {0}, interior = {0};
  for (const Plan& plan : conv.plans) {
    low.push_back(plan.window.low);
    high.push_back(plan.window.high);
    interior.push_back(plan.window.base_dilation - 1);
  }
  for (Dims* amounts : {&low, &high, &interior}) amounts->push_back(0);
  const Tensor zero = zeros(*conv.input.builder, {conv.input.dtype(), {}});
  conv.input = checked_pad(conv.input, zero, low, high, interior);

  std::vector<Phases> chosen;
  const Tensor products = contract_all_phases(conv, chosen);

  Dims order = {1};
  Dims shape = {products.extent(1)};
  for (int64_t s = 0; s < spatial_rank; ++s) {
    order.insert(order.end(), {2 + s, 2 + spatial_rank + s});
    shape.push_back(conv.plans[s].positions * conv.plans[s].period);
  }
  order.insert(order.end(), {0, products.rank() - 1});
  shape.push_back(conv.kernel.shape().back());
  Tensor result = reshape(transpose(products, order), shape);
  for (int64_t s = 0; s < spatial_rank; ++s) {
    const Plan& plan = conv.plans[s];
    result = slice_axis(result, s + 1, plan.skipped, plan.skipped + plan.wanted);
  }
  return result;
}

Tensors lower_convolution(Instruction& op) {
  const Dictionary& attributes = op.attributes();
  const int64_t rank = op.operand(0).rank();
  const int64_t spatial_rank = rank - 2;
  const auto axis = [&](std::string_view name) { return Dims{attributes.integer(name)}; };
  const auto spatial = [&](std::string_view name) {
    return attributes.integers(name, spatial_rank);
  };
  const Dims input_order =
      join(join(axis("input_batch_dimension"), spatial("input_spatial_dimensions")),
           axis("input_feature_dimension"));
  const Dims kernel_order =
      join(join(spatial("kernel_spatial_dimensions"), axis("kernel_input_feature_dimension")),
           axis("kernel_output_feature_dimension"));
  const Dims output_order =
      join(join(axis("output_batch_dimension"), spatial("output_spatial_dimensions")),
           axis("output_feature_dimension"));
  check_axes("the output dimensions", output_order, rank);

  Convolution conv = {.input = transpose(op.operand(0), input_order),
                      .kernel = transpose(op.operand(1), kernel_order),
                      .feature_groups = attributes.integer("feature_group_count"),
                      .batch_groups = attributes.integer("batch_group_count"),
                      .result = op.result_dtype()};
  require(std::min(conv.feature_groups, conv.batch_groups) == 1 &&
              conv.input.extent(0) % conv.batch_groups == 0 &&
              conv.kernel.extent(rank - 1) % conv.groups() == 0 &&
              conv.input.extent(rank - 1) % conv.feature_groups == 0 &&
              conv.input.extent(rank - 1) / conv.feature_groups == conv.kernel.extent(rank - 2),
          "its group counts do not fit its operands");

  const Window window = read_window(attributes, pick(conv.kernel.shape(), sequence(spatial_rank)),
                                    "lhs_dilation", "rhs_dilation");
  const Dims reversal = attributes.integers("window_reversal", spatial_rank, 0);
  Dims shape = {conv.input.extent(0) / conv.batch_groups};
  for (int64_t s = 0; s < spatial_rank; ++s) {
    shape.push_back(window[s].positions(conv.input.extent(s + 1)));
  }
  shape.push_back(conv.kernel.extent(rank - 1));
  check_shape(shape);
  if (product(shape) == 0 || conv.input.type().size() == 0 || conv.kernel.type().size() == 0) {
    return {zeros(op.builder(), {conv.result, pick(shape, inverse_permutation(output_order))})};
  }

  // Each axis in phases may double the number of contractions.
  constexpr int64_t kMaxPhasedAxes = 3;
  for (int64_t s = 0; s < spatial_rank; ++s) {
    if (reversal[s] != 0) conv.kernel = reverse(conv.kernel, {s});
    conv.plans.push_back(plan_axis(window[s], conv.input.extent(s + 1), s < kMaxPhasedAxes));
  }
  return {transpose(convolve(std::move(conv)), inverse_permutation(output_order))};
}

constexpr auto kRules = std::to_array<Rule>({{"stablehlo.convolution", lower_convolution}});

}  // namespace

Rules convolution_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
