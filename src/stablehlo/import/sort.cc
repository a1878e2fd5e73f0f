#include "stablehlo/import/sort.h"

#include <algorithm>
#include <array>

#include "stablehlo/import/comparator.h"
#include "stablehlo/import/layout.h"
#include "stablehlo/import/loop.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;
using runtime::SortSpec;

Tensors call_routine(runtime::RoutineSpec spec, std::span<const Tensor> operands,
                     std::span<const ArrayType> results) {
  Builder& builder = *operands[0].builder;
  const graph::Library library = {
      .spec = std::make_shared<const runtime::RoutineSpec>(std::move(spec)),
      .batch_rank = operands[0].rank() - 1};
  return add_tuple(builder, library, operands, results);
}

bool counts_last_axis(Tensor x) {
  return (x.dtype() == DType::kS32 || x.dtype() == DType::kS64) &&
         x.value == iota(*x.builder, x.type(), x.rank() - 1).value;
}

Tensors sort_by_keys(std::span<const Tensor> arrays, const SortKeys& keys) {
  Tensors operands = map_elements(*keys.function, arrays);
  SortSpec spec = {.keys = keys.orders};
  // The sort is stable, so an ascending last key of positions decides nothing.
  if (operands.size() > 1 && !spec.keys.back().descending && counts_last_axis(operands.back())) {
    operands.pop_back();
    spec.keys.pop_back();
  }
  std::vector<ArrayType> types;
  const auto output = [&](Tensor x) {
    types.push_back(x.type());
    const int64_t index = std::ranges::find(operands, x.value, &Tensor::value) - operands.begin();
    const bool is_implied = counts_last_axis(x);
    if (!is_implied && index == std::ssize(operands)) operands.push_back(x);
    spec.outputs.push_back(is_implied ? SortSpec::kPositions : index);
  };
  for (Tensor x : arrays) {
    output(real_part(x));
    if (is_complex(x.dtype())) output(apply(kImag, x));
  }
  const Tensors parts = call_routine(std::move(spec), operands, types);
  Tensors results;
  const Tensor* part = parts.data();
  for (Tensor x : arrays) {
    results.push_back(is_complex(x.dtype()) ? apply(kComplex, part[0], part[1]) : part[0]);
    part += is_complex(x.dtype()) ? 2 : 1;
  }
  return results;
}

// In each round of a bitonic network, position i meets position i ^ mask.
Tensor bitonic_masks(Builder& builder, int64_t length) {
  std::vector<int64_t> masks;
  for (int64_t half = 1; half < length; half *= 2) {
    masks.push_back(2 * half - 1);
    for (int64_t distance = half / 2; distance > 0; distance /= 2) masks.push_back(distance);
  }
  return constant(builder, {DType::kS64, {std::ssize(masks)}},
                  Bytes(std::as_bytes(std::span(masks))));
}

// `arrays` end with each element's first position, which breaks ties.
Tensors compare_and_exchange(std::span<const Tensor> arrays, Tensor mask,
                             const graph::Function& comparator) {
  Builder& builder = *mask.builder;
  const Dims shape = arrays[0].shape();
  const int64_t axis = std::ssize(shape) - 1;
  const Tensor here = iota(builder, {DType::kS64, shape}, axis);
  const Tensor partner = select((here ^ mask) < shape[axis], here ^ mask, here);
  const Tensor is_lower = here < partner;

  graph::Gather gather = {graph::AffineMap::identity(axis + 1), {{axis}, {shape[axis] - 1}}};
  gather.map.axes[axis] = graph::AffineMap::kBroadcast;
  gather.map.steps[axis] = 0;
  // Both ends of a pair ask the same question, so even a faulty comparator gives a permutation.
  Tensors others, forwards, backwards;
  for (Tensor x : arrays) {
    const Tensor other =
        others.emplace_back(Tensor{&builder, builder.add(gather, {x, partner}, x.type())});
    const Tensor lower = select(is_lower, x, other);
    const Tensor upper = select(is_lower, other, x);
    forwards.insert(forwards.end(), {lower, upper});
    backwards.insert(backwards.end(), {upper, lower});
  }
  const size_t compared = forwards.size() - 2;
  const auto less = [&](const Tensors& pairs) {
    return map_elements(comparator, std::span(pairs).first(compared))[0];
  };
  const Tensor in_order = less(forwards);
  const Tensor out_of_order = less(backwards);
  const Tensor swaps = select(equal(in_order, out_of_order),
                              forwards[compared] > forwards[compared + 1], out_of_order);
  for (size_t i = 0; i < arrays.size(); ++i) others[i] = select(swaps, others[i], arrays[i]);
  return others;
}

// O(n log² n), for any comparator.
Tensors sort_by_network(std::span<const Tensor> arrays, const graph::Function& comparator) {
  Builder& builder = *arrays[0].builder;
  const Dims shape = arrays[0].shape();
  const Tensor masks = bitonic_masks(builder, shape.back());
  const Tensor positions = iota(builder, {DType::kS64, shape}, std::ssize(shape) - 1);
  Tensors sorted =
      counted_loop(masks.extent(0), joined(arrays, {&positions, 1}), {&masks, 1},
                   [&](Tensor round, std::span<const Tensor> state) {
                     return compare_and_exchange(state.first(state.size() - 1),
                                                 take(state.back(), 0, round), comparator);
                   });
  sorted.pop_back();
  return sorted;
}

// Checks the operands of a sort, and moves `axis` to the end of each.
Tensors as_rows(std::span<const Tensor> arrays, int64_t axis, const graph::Function& comparator) {
  require(!arrays.empty() && comparator.parameters.size() == 2 * arrays.size() &&
              comparator.results.size() == 1 &&
              comparator.type(comparator.results[0]).dtype == DType::kBool,
          "its comparator must take two elements of each operand, and return a boolean");
  check_axes("the dimension", {&axis, 1}, arrays[0].rank());
  Tensors rows;
  for (Tensor x : arrays) {
    require(x.shape() == arrays[0].shape(), "its operands differ in shape");
    rows.push_back(transpose(x, axis_last(x.rank(), axis)));
  }
  return rows;
}

Tensors from_rows(Tensors rows, int64_t axis) {
  for (Tensor& x : rows) x = transpose(x, inverse_permutation(axis_last(x.rank(), axis)));
  return rows;
}

// The start of a sort of (floats, their s32 positions) by the floats, as a top-k.
std::optional<Tensors> select_best(const Tensors& rows, const graph::Function& comparator,
                                   int64_t count) {
  const std::optional<SortKeys> keys = recognise_keys(comparator);
  if (!keys || rows.size() != 2 || !is_float(rows[0].dtype()) || rows[1].dtype() != DType::kS32 ||
      !counts_last_axis(rows[1]) ||
      as_values(map_elements(*keys->function, rows)) != graph::Values{rows[0]}) {
    return std::nullopt;
  }
  if (keys->orders[0].descending) return top_k(rows[0], count);
  const Tensors best = top_k(-rows[0], count);
  return Tensors{-best[0], best[1]};
}

Tensors lower_sort(Instruction& op) {
  const int64_t axis = op.attributes().integer("dimension");
  return sort(op.operands(), axis < 0 ? axis + op.operand(0).rank() : axis, *op.scalar_region(0));
}

constexpr auto kRules = std::to_array<Rule>({{"stablehlo.sort", lower_sort}});

}  // namespace

Tensors top_k(Tensor x, int64_t k) {
  const DType dtype = x.dtype();
  Dims shape = x.shape();
  require(!shape.empty() && k >= 0 && k <= shape.back() && shape.back() <= INT32_MAX &&
              !is_complex(dtype),
          "cannot take the {} largest of {}", k, to_string(x.type()));
  shape.back() = k;
  if (product(shape) == 0) {
    return {zeros(*x.builder, {dtype, shape}), zeros(*x.builder, {DType::kS32, shape})};
  }
  x = widened(x);
  const Tensors results =
      call_routine(runtime::TopKSpec{}, {&x, 1}, {{{x.dtype(), shape}, {DType::kS32, shape}}});
  return {convert(results[0], dtype), results[1]};
}

Tensors sort(std::span<const Tensor> arrays, int64_t axis, const graph::Function& comparator) {
  Tensors rows = as_rows(arrays, axis, comparator);
  if (rows[0].type().size() > 0 && rows[0].shape().back() > 1) {
    const std::optional<SortKeys> keys = recognise_keys(comparator);
    rows = keys ? sort_by_keys(rows, *keys) : sort_by_network(rows, comparator);
  }
  return from_rows(std::move(rows), axis);
}

Tensors sort_prefix(std::span<const Tensor> arrays, int64_t axis, const graph::Function& comparator,
                    int64_t count) {
  if (std::optional<Tensors> best =
          select_best(as_rows(arrays, axis, comparator), comparator, count)) {
    return from_rows(*std::move(best), axis);
  }
  Tensors sorted = sort(arrays, axis, comparator);
  for (Tensor& x : sorted) x = slice_axis(x, axis, 0, count);
  return sorted;
}

Rules sort_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
