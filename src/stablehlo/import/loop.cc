#include "stablehlo/import/loop.h"
#include "base/error.h"

namespace pronghorn::stablehlo {

Tensors counted_loop(int64_t count, std::span<const Tensor> carried,
                     std::span<const Tensor> invariant, LoopBody body) {
  if (count == 0) return {carried.begin(), carried.end()};
  require(count <= INT32_MAX, "it would need a loop of {} steps", count);
  Builder& builder = *carried[0].builder;
  const Tensor zero = constant(builder, Scalar::of_int(DType::kS32, 0));
  const Tensors operands = joined(joined({&zero, 1}, carried), invariant);
  const auto region = [&](auto results_of) {
    Builder inner;
    const Tensors parameters = parameters_like(inner, operands);
    const Tensors results =
        results_of(parameters[0], std::span<const Tensor>(parameters).subspan(1));
    return std::move(inner).finish(as_values(results));
  };
  const graph::While loop = {
      .condition = region([&](Tensor step, auto) { return Tensors{step < count}; }),
      .body =
          region([&](Tensor step, auto state) { return joined({{step + 1}}, body(step, state)); })};
  const Tensors results = add_tuple(builder, loop, operands, types_of(joined({&zero, 1}, carried)));
  return {results.begin() + 1, results.end()};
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
