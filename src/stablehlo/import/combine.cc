#include "stablehlo/import/combine.h"

#include "base/error.h"
#include "stablehlo/import/loop.h"
#include "stablehlo/import/scalar_function.h"
#include "stablehlo/type.h"

namespace pronghorn::stablehlo {
namespace {

Tensors reduce_in_loop(const graph::Reduce& op, std::span<const Tensor> inputs,
                       std::span<const Tensor> initial) {
  const Dims shape = inputs[0].shape();
  const Dims kept = other_axes(inputs[0].rank(), op.axes);
  const int64_t count = product(pick(shape, op.axes));
  Tensors totals, terms;
  for (Tensor x : initial) totals.push_back(broadcast(x, pick(shape, kept)));
  for (Tensor x : inputs) {
    terms.push_back(reshape(transpose(x, join(op.axes, kept)), join({{count}}, pick(shape, kept))));
  }
  return counted_loop(count, totals, terms, [&](Tensor step, std::span<const Tensor> state) {
    return map_elements(*op.combiner, joined(state.first(totals.size()),
                                             take_each(state.last(terms.size()), step)));
  });
}

// The row-major position that each update goes to, or -1 if it is dropped.
Tensor destinations(const graph::Scatter& op, Tensor input, Tensor updates,
                    std::span<const Tensor> starts) {
  Builder& builder = *input.builder;
  const Tensor all = reshape(iota(builder, {DType::kS64, {input.type().size()}}, 0), input.shape());
  Tensor places = {
      &builder, builder.add(graph::Gather{op.map, op.starts}, as_values(joined({&all, 1}, starts)),
                            {DType::kS64, updates.shape()})};
  for (size_t j = 0; j < starts.size(); ++j) {
    const Tensor is_valid = convert(starts[j], DType::kU64) <= op.starts.limits[j];
    places = select(is_valid, places, full_like(places, -1));
  }
  return places;
}

Tensors scatter_in_loop(const graph::Scatter& op, std::span<const Tensor> inputs,
                        std::span<const Tensor> updates, std::span<const Tensor> starts) {
  if (inputs[0].type().size() == 0) return {inputs.begin(), inputs.end()};
  const Tensor places = destinations(op, inputs[0], updates[0], starts);
  const auto update_one = [&](Tensor step, std::span<const Tensor> state) {
    const std::span<const Tensor> arrays = state.first(inputs.size());
    Tensors news = take_each(state.subspan(inputs.size()), step);
    const Tensor place = news.back();
    news.pop_back();
    const Tensors olds = take_each(arrays, place);
    Tensors combined = map_elements(*op.combiner, joined(olds, news));
    require(combined.size() == olds.size(), "its region has the wrong number of results");
    for (size_t i = 0; i < olds.size(); ++i) combined[i] = select(place < 0, olds[i], combined[i]);
    return put_each(arrays, place, combined);
  };
  const Tensors results = counted_loop(places.type().size(), flatten_each(inputs),
                                       flatten_each(joined(updates, {&places, 1})), update_one);
  return reshape_each(results, inputs[0].shape());
}

}  // namespace

Tensors add_reduce(graph::Reduce op, std::span<const Tensor> inputs,
                   std::span<const Tensor> initial) {
  check_axes("the dimensions", op.axes, inputs[0].rank());
  if (!is_elementwise(*op.combiner)) return reduce_in_loop(op, inputs, initial);
  Builder& builder = *inputs[0].builder;
  const Dims shape = pick(inputs[0].shape(), other_axes(inputs[0].rank(), op.axes));
  std::vector<ArrayType> types;
  for (Tensor x : inputs) types.push_back({x.dtype(), shape});
  return add_tuple(builder, std::move(op), joined(inputs, initial), types);
}

Tensors add_scatter(graph::Scatter op, std::span<const Tensor> inputs,
                    std::span<const Tensor> updates, std::span<const Tensor> starts) {
  if (op.combiner && !is_elementwise(*op.combiner)) {
    return scatter_in_loop(op, inputs, updates, starts);
  }
  return add_tuple(*inputs[0].builder, std::move(op), joined(joined(inputs, updates), starts),
                   types_of(inputs));
}

}  // namespace pronghorn::stablehlo
