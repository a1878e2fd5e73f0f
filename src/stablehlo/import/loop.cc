#include "stablehlo/import/loop.h"

#include "base/error.h"
#include "graph/loop.h"

namespace pronghorn::stablehlo {

Tensors counted_loop(int64_t count, std::span<const Tensor> carried,
                     std::span<const Tensor> invariant, LoopBody body) {
  if (count == 0) return {carried.begin(), carried.end()};
  require(count <= INT32_MAX, "it would need a loop of {} steps", count);
  Builder& builder = *carried[0].builder;
  const auto step = [&](Tensor trip, const graph::Values& state) {
    return as_values(body(trip, as_tensors(*trip.builder, state)));
  };
  return as_tensors(builder, add_loop(builder, as_values(joined(carried, invariant)),
                                      carried.size(), count, step));
}

Tensor take(Tensor x, int64_t axis, Tensor index) {
  const Dims kept = other_axes(x.rank(), {{axis}});
  const Dims shape = pick(x.shape(), kept);
  const graph::Gather gather = {.map = {Dims(x.rank(), 0), kept, Dims(kept.size(), 1)},
                                .starts = {{axis}, {x.extent(axis) - 1}}};
  return {x.builder, x.builder->add(gather, {x, broadcast(index, shape)}, {x.dtype(), shape})};
}

Tensors take_each(std::span<const Tensor> arrays, Tensor index) {
  Tensors taken;
  for (Tensor x : arrays) taken.push_back(take(x, 0, index));
  return taken;
}

Tensors put_each(std::span<const Tensor> vectors, Tensor index, std::span<const Tensor> scalars) {
  Tensors updated;
  for (Tensor x : vectors) {
    updated.push_back(dynamic_update_slice(x, reshape(scalars[updated.size()], {1}), {&index, 1}));
  }
  return updated;
}

Tensors flatten_each(std::span<const Tensor> arrays) {
  return reshape_each(arrays, {arrays[0].type().size()});
}

Tensors reshape_each(std::span<const Tensor> arrays, const Dims& shape) {
  Tensors reshaped;
  for (Tensor x : arrays) reshaped.push_back(reshape(x, shape));
  return reshaped;
}

}  // namespace pronghorn::stablehlo
