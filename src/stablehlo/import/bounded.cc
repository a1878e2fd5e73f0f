#include "stablehlo/import/bounded.h"

#include <algorithm>
#include <array>

#include "stablehlo/import/padded.h"
#include "stablehlo/import/scalar_function.h"
#include "stablehlo/import/sort.h"

namespace pronghorn::stablehlo {
namespace {

// The operation being lowered, with its operands as padded arrays.
class Step {
 public:
  explicit Step(Instruction& op) : op(op), operands(padded_operands(op)) {}

  Padded& operator[](size_t index) {
    require(index < operands.size(), "it has too few operands");
    return operands[index];
  }
  const Dictionary& attributes() const { return op.attributes(); }
  Tensor index(const Dims& shape, int64_t axis) const {
    return iota(op.builder(), {DType::kS32, shape}, axis);
  }

  // The results of the usual rule on the operands' arrays, taken to have no padding.
  PaddedArrays run() const {
    Instruction plain = op.with(arrays(), declared_arrays(op));
    PaddedArrays results;
    for (Tensor x : lower_plain(plain)) results.push_back(Padded::whole(x));
    require(!results.empty(), "it has too few results");
    return results;
  }
  PaddedArrays run(const Tensors& extents) const {
    PaddedArrays results = run();
    for (Padded& result : results) result.extents = extents;
    return results;
  }
  Tensors arrays() const {
    Tensors all;
    for (const Padded& operand : operands) all.push_back(operand.array);
    return all;
  }

  Instruction& op;
  PaddedArrays operands;
};

Tensors along(const Tensors& extents, const Dims& axes) {
  check_axes("the axes", axes, std::ssize(extents));
  Tensors picked;
  for (int64_t axis : axes) picked.push_back(extents[axis]);
  return picked;
}

Tensors without(const Tensors& extents, const Dims& axes) {
  return along(extents, other_axes(std::ssize(extents), axes));
}

// The elements of an operand that has one for each of `rank` axes.
Tensors per_axis(const Padded& vector, int64_t rank) {
  require(vector.array.shape() == Dims{rank}, "an operand needs an integer for each axis");
  Tensors items;
  for (int64_t a = 0; a < rank; ++a) {
    items.push_back(convert(index_axis(vector.array, 0, a), DType::kS32));
  }
  return items;
}

void require_fixed(const Padded& x, const Dims& except = {}) {
  for (int64_t axis : other_axes(x.array.rank(), except)) {
    if (x.is_dynamic(axis)) {
      fail(Code::kUnimplemented, "axis {} of {} may not be dynamic", axis,
           to_string(x.array.type()));
    }
  }
}

// Operands have equal extents, though their bounds may differ.
PaddedArrays elementwise(Step& step) {
  const Dims& shape = step.op.result_type().shape;
  Tensors extents = Padded::whole(zeros(step.op.builder(), {DType::kBool, shape})).extents;
  for (Padded& x : step.operands) {
    if (x.array.rank() == 0) continue;
    x.array = resized(x.array, shape);
    for (size_t a = 0; a < shape.size(); ++a) extents[a] = min(extents[a], x.extents[a]);
  }
  return step.run(extents);
}

PaddedArrays get_size(Step& step) {
  return {{step[0].extents[step.attributes().axis("dimension", step[0].array.rank())], {}}};
}

PaddedArrays set_size(Step& step) {
  require(step[1].array.type() == ArrayType{DType::kS32, {}}, "its size must be an s32 scalar");
  step[0].extents[step.attributes().axis("dimension", step[0].array.rank())] = step[1].array;
  return {step[0]};
}

PaddedArrays transposed(Step& step) {
  return step.run(along(step[0].extents, step.attributes().integers("permutation")));
}

PaddedArrays broadcasted(Step& step) {
  PaddedArrays results = step.run();
  const Dims axes = step.attributes().integers("broadcast_dimensions");
  for (int64_t a = 0; a < step[0].array.rank(); ++a) {
    if (step[0].is_dynamic(a)) results[0].extents[axes[a]] = step[0].extents[a];
  }
  return results;
}

// An axis of extent 1 stretches, which for a dynamic one is known only when running.
PaddedArrays dynamically_broadcast(Step& step) {
  const Dims& shape = step.op.result_type().shape;
  const Dims axes = step.attributes().integers("broadcast_dimensions", step[0].array.rank());
  Tensors index;
  for (Tensor extent : step[0].extents) {
    index.push_back(min(step.index(shape, axes[index.size()]), extent - 1));
  }
  const Tensor x = index.empty() ? broadcast(step[0].array, shape) : step[0].at(index);
  return {{x, per_axis(step[1], std::ssize(shape))}};
}

PaddedArrays dynamic_iota(Step& step) {
  const ArrayType& type = step.op.result_type();
  return {{iota(step.op.builder(), type, step.attributes().integer("iota_dimension")),
           per_axis(step[0], type.rank())}};
}

// Each element keeps its position in the row-major order that leaves the padding out.
PaddedArrays reshaped_to(Step& step, const Tensors& extents) {
  const Dims& shape = step.op.result_type().shape;
  if (step[0].array.rank() == 0) return {{broadcast(step[0].array, shape), extents}};
  Tensor position = zeros(step.op.builder(), {DType::kS64, shape});
  for (int64_t a = 0; a < std::ssize(shape); ++a) {
    position =
        position * convert(extents[a], DType::kS64) + convert(step.index(shape, a), DType::kS64);
  }
  Tensors index = step[0].extents;
  for (size_t a = index.size(); a-- > 0;) {
    const Tensor extent = convert(index[a], DType::kS64);
    index[a] = a == 0 ? position : position % extent;
    position = position / extent;
  }
  return {{step[0].at(index), extents}};
}

PaddedArrays dynamically_reshaped(Step& step) {
  return reshaped_to(step, per_axis(step[1], step.op.result_type().rank()));
}

PaddedArrays reshaped(Step& step) {
  const Type& declared = step.op.declared_result();
  require(declared.bounded_axes.size() <= 1, "its result may have only one dynamic axis");
  Tensors extents = Padded::whole(zeros(step.op.builder(), declared.as_array())).extents;
  for (int64_t axis : declared.bounded_axes) {
    Tensor count = full(step.op.builder(), {DType::kS64, {}}, 1);
    for (Tensor extent : step[0].extents) count = count * convert(extent, DType::kS64);
    for (Tensor extent : without(extents, {axis})) count = count / convert(extent, DType::kS64);
    extents[axis] = convert(count, DType::kS32);
  }
  return reshaped_to(step, extents);
}

PaddedArrays reversed(Step& step) {
  const Dims axes = step.attributes().axes("dimensions", step[0].array.rank());
  Tensors index;
  for (int64_t a = 0; a < step[0].array.rank(); ++a) {
    const Tensor i = step.index(step[0].array.shape(), a);
    index.push_back(contains(axes, a) ? step[0].extents[a] - 1 - i : i);
  }
  return {{step[0].at(index), step[0].extents}};
}

PaddedArrays sliced(Step& step) {
  PaddedArrays results = step.run();
  const Dims starts = step.attributes().integers("start_indices");
  const Dims strides = step.attributes().integers("strides");
  for (size_t a = 0; a < starts.size(); ++a) {
    const Tensor left = step[0].extents[a] - starts[a];
    const int64_t stride = std::min<int64_t>(strides[a], INT32_MAX);
    results[0].extents[a] =
        min(results[0].extents[a], select(left > 0, (left - 1) / stride + 1, left));
  }
  return results;
}

PaddedArrays dynamically_sliced(Step& step) {
  const Dims& shape = step.op.result_type().shape;
  const int64_t rank = step[0].array.rank();
  const Tensors starts = per_axis(step[1], rank);
  const Tensors limits = per_axis(step[2], rank);
  const Tensors strides = per_axis(step[3], rank);
  Tensors index, extents;
  for (int64_t a = 0; a < rank; ++a) {
    index.push_back(starts[a] + strides[a] * step.index(shape, a));
    extents.push_back((limits[a] - starts[a] + strides[a] - 1) / strides[a]);
  }
  return {{step[0].at(index), extents}};
}

// Keeps a window that starts at the last operands inside the extents of the first.
void clamp_starts(Step& step, const Dims& window) {
  const size_t rank = window.size();
  require(rank == step[0].extents.size() && rank < step.operands.size(),
          "it needs a start for each axis");
  for (size_t a = 0; a < rank; ++a) {
    Tensor& start = step[step.operands.size() - rank + a].array;
    const Tensor last = convert(max(step[0].extents[a] - window[a], 0), start.dtype());
    start = min(start, last);
  }
}

PaddedArrays windowed(Step& step) {
  clamp_starts(step, step.op.result_type().shape);
  return step.run();
}

PaddedArrays updated(Step& step) {
  require_fixed(step[1]);
  clamp_starts(step, step[1].array.shape());
  return step.run(step[0].extents);
}

// Each piece overwrites the padding of the one before it.
PaddedArrays concatenated(Step& step) {
  Padded result = step.run(step[0].extents)[0];
  const int64_t axis = step.attributes().integer("dimension");
  Tensors corner(result.array.rank(), full_like(result.extents[axis], 0));
  result.array = zeros(step.op.builder(), result.array.type());
  for (const Padded& piece : step.operands) {
    result.array = dynamic_update_slice(result.array, piece.array, corner);
    corner[axis] = corner[axis] + piece.extents[axis];
  }
  result.extents[axis] = corner[axis];
  return {result};
}

PaddedArrays padded(Step& step) {
  step[0].array = step[0].filled(sequence(step[0].array.rank()), step[1].array);
  PaddedArrays results = step.run();
  const Dims low = step.attributes().integers("edge_padding_low");
  const Dims high = step.attributes().integers("edge_padding_high");
  const Dims interior = step.attributes().integers("interior_padding");
  for (size_t a = 0; a < low.size(); ++a) {
    const Tensor extent = step[0].extents[a];
    results[0].extents[a] = extent + max(extent - 1, 0) * interior[a] + (low[a] + high[a]);
  }
  return results;
}

// The specification lets the initial value enter any number of times, but an identity is safer.
PaddedArrays reduced(Step& step) {
  const Dims axes = step.attributes().integers("dimensions");
  const std::optional<Primitive> primitive = single_primitive(*step.op.scalar_region(0));
  const size_t count = step.operands.size() / 2;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Scalar> identity =
        primitive ? right_identity(*primitive, step[i].array.dtype()) : std::nullopt;
    step[i].array = step[i].filled(
        axes, identity ? constant(step.op.builder(), *identity) : step[count + i].array);
  }
  return step.run(without(step[0].extents, axes));
}

PaddedArrays multiplied(Step& step) {
  const bool is_general = step.op.syntax().name == "stablehlo.dot_general";
  Tensors extents = along(step[0].extents, step.attributes().integers("lhs_batching_dimensions"));
  for (const int side : {0, 1}) {
    Padded& x = step[side];
    const auto axes = [&](std::string_view role) {
      return step.attributes().integers(fmt::format("{}hs_{}_dimensions", "lr"[side], role));
    };
    const Dims summed = is_general ? axes("contracting") : Dims{side == 0 ? x.array.rank() - 1 : 0};
    x.array = x.filled(summed, zeros(step.op.builder(), {x.array.dtype(), {}}));
    extents = joined(extents, without(x.extents, join(axes("batching"), summed)));
  }
  return step.run(extents);
}

PaddedArrays convolved(Step& step) {
  const int64_t batch = step.attributes().axis("input_batch_dimension", step[0].array.rank());
  const bool is_grouped = step.attributes().integer("batch_group_count") != 1;
  require_fixed(step[0], is_grouped ? Dims() : Dims{batch});
  require_fixed(step[1]);
  PaddedArrays results = step.run();
  const int64_t axis = step.attributes().axis("output_batch_dimension", results[0].array.rank());
  if (!is_grouped) results[0].extents[axis] = step[0].extents[batch];
  return results;
}

PaddedArrays gathered(Step& step) {
  require_fixed(step[0]);
  PaddedArrays results = step.run();
  const Tensors counts = without(step[1].extents, {step.attributes().integer("index_vector_dim")});
  const Dims axes = other_axes(results[0].array.rank(), step.attributes().integers("offset_dims"));
  for (size_t i = 0; i < axes.size(); ++i) results[0].extents[axes[i]] = counts[i];
  return results;
}

// A further key puts the padding last.
PaddedArrays sorted(Step& step) {
  const Dims shape = step[0].array.shape();
  int64_t axis = step.attributes().integer("dimension");
  if (axis < 0) axis += std::ssize(shape);
  const Tensor is_padding = step.index(shape, axis) >= along(step[0].extents, {axis})[0];
  const Region given = step.op.scalar_region(0);
  require(given->results.size() == 1, "its comparator must give one result");

  Builder builder;
  const Tensors flags = scalar_parameters(builder, {{DType::kBool, DType::kBool}});
  Tensors elements;
  for (graph::Value parameter : given->parameters) {
    elements.push_back({&builder, builder.parameter(given->type(parameter))});
  }
  const Tensor precedes = {&builder, builder.inline_call(*given, as_values(elements))[0]};
  const Tensor result = (flags[0] < flags[1]) | (equal(flags[0], flags[1]) & precedes);
  const Region comparator = std::move(builder).finish({{result.value}});

  const Tensors arrays = sort(joined({&is_padding, 1}, step.arrays()), axis, *comparator);
  PaddedArrays results;
  for (Tensor x : std::span(arrays).subspan(1)) results.push_back({x, step[0].extents});
  return results;
}

struct BoundedRule {
  std::string_view name;
  PaddedArrays (*lower)(Step&);
};

constexpr auto kRules = std::to_array<BoundedRule>({
    {"stablehlo.broadcast_in_dim", broadcasted},
    {"stablehlo.concatenate", concatenated},
    {"stablehlo.convolution", convolved},
    {"stablehlo.dot", multiplied},
    {"stablehlo.dot_general", multiplied},
    {"stablehlo.dynamic_broadcast_in_dim", dynamically_broadcast},
    {"stablehlo.dynamic_iota", dynamic_iota},
    {"stablehlo.dynamic_reshape", dynamically_reshaped},
    {"stablehlo.dynamic_slice", windowed},
    {"stablehlo.dynamic_update_slice", updated},
    {"stablehlo.gather", gathered},
    {"stablehlo.get_dimension_size", get_size},
    {"stablehlo.pad", padded},
    {"stablehlo.real_dynamic_slice", dynamically_sliced},
    {"stablehlo.reduce", reduced},
    {"stablehlo.reshape", reshaped},
    {"stablehlo.reverse", reversed},
    {"stablehlo.set_dimension_size", set_size},
    {"stablehlo.slice", sliced},
    {"stablehlo.sort", sorted},
    {"stablehlo.transpose", transposed},
});

}  // namespace

Tensors lower_bounded(Instruction& op) {
  const std::string_view name = op.syntax().name;
  Step step(op);
  if (const auto* rule = std::ranges::find(kRules, name, &BoundedRule::name);
      rule != kRules.end()) {
    return leaves_of_results(op, rule->lower(step));
  }
  if (!has_rule(elementwise_rules(), name) && !has_rule(chlo_function_rules(), name)) {
    fail(Code::kUnimplemented, "this operation is not supported on bounded dynamic shapes");
  }
  return leaves_of_results(op, elementwise(step));
}

}  // namespace pronghorn::stablehlo
