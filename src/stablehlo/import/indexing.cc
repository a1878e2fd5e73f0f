// Operations that move elements to or from places that the data chooses.

#include <array>

#include "stablehlo/import/combine.h"
#include "stablehlo/import/indexing_names.h"
#include "stablehlo/import/known_values.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"

namespace pronghorn::stablehlo {
namespace {

using graph::AffineMap;

struct Addressing {
  AffineMap map;
  graph::Starts starts;
  Tensors start_values;
};

Addressing address(const Dictionary& attributes, const IndexingNames& names, const Dims& operand,
                   Tensor indices, const Dims& windows) {
  const int64_t rank = std::ssize(operand);
  const int64_t vector_axis = attributes.axis("index_vector_dim", indices.rank() + 1);
  if (vector_axis == indices.rank()) indices = reshape(indices, join(indices.shape(), {{1}}));

  const Dims window_axes = attributes.axes(names.window_axes, std::ssize(windows));
  const Dims position_axes = other_axes(std::ssize(windows), window_axes);
  const Dims operand_batch = attributes.axes(names.operand_batch, rank);
  const Dims indices_batch = attributes.axes(names.indices_batch, indices.rank());
  const Dims spanned_axes =
      other_axes(rank, join(attributes.axes(names.collapsed_axes, rank), operand_batch));
  const Dims indexed_axes = attributes.axes(names.indexed_axes, rank);
  require(spanned_axes.size() == window_axes.size() &&
              operand_batch.size() == indices_batch.size() &&
              !contains(indices_batch, vector_axis) &&
              indexed_axes.size() == indices.extent(vector_axis) &&
              pick(windows, position_axes) ==
                  pick(indices.shape(), other_axes(indices.rank(), {{vector_axis}})),
          "its dimension numbers do not fit its operands");

  Addressing result = {
      .map = {Dims(rank, 0), Dims(windows.size(), AffineMap::kBroadcast), Dims(windows.size(), 0)}};
  const auto follow = [&](int64_t windows_axis, int64_t operand_axis) {
    result.map.axes[windows_axis] = operand_axis;
    result.map.steps[windows_axis] = 1;
  };
  Dims window_shape(rank, 1);
  for (size_t i = 0; i < window_axes.size(); ++i) {
    follow(window_axes[i], spanned_axes[i]);
    window_shape[spanned_axes[i]] = windows[window_axes[i]];
  }
  for (size_t i = 0; i < operand_batch.size(); ++i) {
    const int64_t axis = indices_batch[i];
    follow(position_axes[axis > vector_axis ? axis - 1 : axis], operand_batch[i]);
  }
  for (int64_t axis : indexed_axes) {
    const Tensor start = index_axis(indices, vector_axis, std::ssize(result.start_values));
    result.start_values.push_back(broadcast(start, windows, position_axes));
    result.starts.axes.push_back(axis);
    result.starts.limits.push_back(operand[axis] - window_shape[axis]);
  }
  return result;
}

// The indices' positions, with the axes of the slice between them.
Dims gathered_shape(const Dictionary& attributes, Tensor indices, const Dims& slice_sizes) {
  const int64_t rank = std::ssize(slice_sizes);
  const Dims dropped = join(attributes.axes(kGatherNames.collapsed_axes, rank),
                            attributes.axes(kGatherNames.operand_batch, rank));
  const Dims window = pick(slice_sizes, other_axes(rank, dropped));
  const Dims positions =
      pick(indices.shape(), other_axes(indices.rank(), {{attributes.integer("index_vector_dim")}}));
  const Dims both = join(window, positions);
  const Dims window_axes = attributes.axes(kGatherNames.window_axes, std::ssize(both));
  require(window_axes.size() == window.size(), "its dimension numbers do not fit its slice sizes");
  check_shape(both);
  return pick(both,
              inverse_permutation(join(window_axes, other_axes(std::ssize(both), window_axes))));
}

Tensors gather(Instruction& op, const Dims& slice_sizes) {
  const Tensor x = op.operand(0);
  const ArrayType type = {x.dtype(), gathered_shape(op.attributes(), op.operand(1), slice_sizes)};
  auto [map, starts, start_values] =
      address(op.attributes(), kGatherNames, x.shape(), op.operand(1), type.shape);
  return {{x.builder, x.builder->add(graph::Gather{std::move(map), std::move(starts)},
                                     as_values(joined({&x, 1}, start_values)), type)}};
}

Tensors lower_gather(Instruction& op) {
  return gather(op, op.attributes().integers("slice_sizes", op.operand(0).rank()));
}

Tensors lower_dynamic_gather(Instruction& op) {
  return gather(op, required_integers(op.operand(2), op.operand(0).rank(), "slice sizes"));
}

// The axes of the indices, after the batch's, take the place of one of the operand's.
Tensors lower_index_select(Instruction& op) {
  const Tensor x = op.operand(0);
  const Tensor indices = op.operand(1);
  const auto wrapped = [&](std::string_view name, int64_t rank) {
    const int64_t axis = op.attributes().integer(name);
    return axis < 0 ? axis + rank : axis;
  };
  const int64_t axis = wrapped("dim", x.rank());
  const int64_t batch_rank = wrapped("batch_dims", indices.rank());
  require(batch_rank >= 0 && batch_rank <= std::min(axis, indices.rank()) && axis < x.rank(),
          "its axes do not fit its operands");
  AffineMap map = AffineMap::origin(x.rank());
  Dims shape;
  Dims index_axes = sequence(batch_rank);
  for (int64_t a = 0; a < x.rank(); ++a) {
    if (a != axis) {
      map.add_axis(a);
      shape.push_back(x.extent(a));
      continue;
    }
    for (int64_t i = batch_rank; i < indices.rank(); ++i) {
      map.add_axis(AffineMap::kBroadcast, 0);
      index_axes.push_back(std::ssize(shape));
      shape.push_back(indices.extent(i));
    }
  }
  check_shape(shape);
  const graph::Gather gather = {std::move(map), {{axis}, {x.extent(axis) - 1}}};
  return {{x.builder,
           x.builder->add(gather, {x, broadcast(indices, shape, index_axes)}, {x.dtype(), shape})}};
}

bool overwrites(const graph::Function& combiner) {
  const size_t count = combiner.results.size();
  return !combiner.has_effects && combiner.parameters.size() == 2 * count &&
         std::ranges::equal(combiner.results, std::span(combiner.parameters).last(count));
}

Tensors lower_scatter(Instruction& op) {
  // The operands are (inputs..., indices, updates...).
  const size_t count = op.operands().size() / 2;
  require(count > 0 && op.operands().size() % 2 == 1, "it needs as many updates as inputs");
  const Region combiner = op.scalar_region(0);
  const Tensors inputs = promote_for(*combiner, op.operands_from(0).first(count));
  const Tensors updates = promote_for(*combiner, op.operands_from(count + 1));
  auto [map, starts, start_values] = address(op.attributes(), kScatterNames, inputs[0].shape(),
                                             op.operand(count), updates[0].shape());
  return add_scatter({.map = std::move(map),
                      .starts = std::move(starts),
                      .combiner = overwrites(*combiner) ? nullptr : combiner},
                     inputs, updates, start_values);
}

Tensors lower_dynamic_slice(Instruction& op) {
  return {dynamic_slice(op.operand(0), op.operands_from(1), op.result_type().shape)};
}

Tensors lower_dynamic_update_slice(Instruction& op) {
  return {dynamic_update_slice(op.operand(0), op.operand(1), op.operands_from(2))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.dynamic_gather", lower_dynamic_gather},
    {"stablehlo.dynamic_slice", lower_dynamic_slice},
    {"stablehlo.dynamic_update_slice", lower_dynamic_update_slice},
    {"stablehlo.gather", lower_gather},
    {"stablehlo.scatter", lower_scatter},
    {"stablehlo.torch_index_select", lower_index_select},
});

}  // namespace

Rules indexing_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
