#include "transform/deferred_sums.h"

#include <algorithm>

#include "graph/ops.h"
#include "graph/rewriter.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// A smaller sum stays in registers or the first cache, where adding to it is cheap.
constexpr int64_t kMinSumElements = 1024;
constexpr int64_t kMaxStackedBytes = 64 << 20;

// Carried value `index` only ever has `term`, a view of the Dot or Reduce `op`, added to it.
struct Sum {
  size_t index;
  Value term;
  Value op;
};

Values factors_of(const Node& op) { return op.is<Dot>() ? op.operands : Values{op.operands[0]}; }

std::vector<Sum> find_sums(const While& loop) {
  const Function& body = *loop.body;
  const std::vector<uint32_t> uses = count_uses(body);
  const std::vector<uint32_t> condition_uses = count_uses(*loop.condition);
  std::vector<Sum> sums;
  for (size_t i = 0; i < body.results.size(); ++i) {
    const Node& add = body[body.results[i]];
    const Value total = body.parameters[i];
    if (!add.is(Primitive::kAdd) || !is_float(add.type.dtype) || uses[body.results[i]] != 1 ||
        uses[total] != 1 || condition_uses[loop.condition->parameters[i]] != 0 ||
        !contains(add.operands, total)) {
      continue;
    }
    const Value term = add.operands[add.operands[0] == total ? 1 : 0];
    Value op = body[term].is<View>() ? body[term].operands[0] : term;
    if (uses[term] != 1 || uses[op] != 1) continue;
    if (body[op].is<Result>()) op = body[op].operands[0];
    const auto* reduce = body[op].get_if<Reduce>();
    const auto initial =
        reduce != nullptr ? splat_value(body, body[op].operands.back()) : std::nullopt;
    if (body[op].is<Dot>() || (initial && single_primitive(*reduce->combiner) == Primitive::kAdd &&
                               initial->to_double() == 0)) {
      sums.push_back({i, term, op});
    }
  }
  return sums;
}

// Keeps the sums that are worth deferring, and returns the values to stack for them.
Values choose(const Function& body, int64_t trips, std::vector<Sum>& sums) {
  Values stacked;
  int64_t budget = kMaxStackedBytes / trips;
  const auto is_stacked = [&](const Sum& sum) {
    return std::ranges::all_of(factors_of(body[sum.op]),
                               [&](Value x) { return contains(stacked, x); });
  };
  // Largest first, because a smaller one may then find its factors stacked already.
  std::ranges::stable_sort(sums, std::greater(),
                           [&](const Sum& sum) { return body.type(sum.term).size(); });
  for (const Sum& sum : sums) {
    const ArrayType& total = body.type(sum.term);
    Values added;
    int64_t bytes = 0;
    for (Value factor : factors_of(body[sum.op])) {
      if (contains(stacked, factor) || contains(added, factor)) continue;
      added.push_back(factor);
      bytes += body.type(factor).bytes();
    }
    if (total.size() < kMinSumElements || bytes > std::min(budget, 2 * total.bytes())) continue;
    budget -= bytes;
    stacked.insert(stacked.end(), added.begin(), added.end());
  }
  std::erase_if(sums, [&](const Sum& sum) { return !is_stacked(sum); });
  return stacked;
}

// An axis list for arrays that have gained a leading axis, which is summed if `with_leading`.
Dims shifted(Dims axes, bool with_leading) {
  for (int64_t& axis : axes) ++axis;
  return with_leading ? join({{0}}, axes) : axes;
}

Tensor sum_of_stacks(const Node& op, std::span<const Tensor> stacks) {
  if (const auto* reduce = op.get_if<Reduce>()) return sum(stacks[0], shifted(reduce->axes, true));
  const Dot& axes = op.as<Dot>();
  return dot(stacks[0], stacks[1],
             {shifted(axes.lhs_batch, false), shifted(axes.rhs_batch, false),
              shifted(axes.lhs_contracting, true), shifted(axes.rhs_contracting, true)},
             op.type.dtype);
}

}  // namespace

Values add_loop_deferring_sums(Builder& builder, const While& loop, const Values& operands,
                               const CountedLoop& count) {
  const Function& body = *loop.body;
  std::vector<Sum> sums = find_sums(loop);
  const Values stacked = choose(body, count.trips, sums);
  const auto is_deferred = [&](size_t i) { return std::ranges::count(sums, i, &Sum::index) != 0; };

  // The stacks lead the carried values, and the deferred sums drop out of them.
  Values arguments;
  std::vector<ArrayType> types;
  for (Value value : stacked) {
    types.push_back({body.type(value).dtype, join({{count.trips}}, body.type(value).shape)});
    arguments.push_back(arbitrary(builder, types.back()));
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (is_deferred(i)) continue;
    arguments.push_back(operands[i]);
    if (i < body.results.size()) types.push_back(builder.type(operands[i]));
  }
  if (sums.empty()) return builder.add_tuple(loop, operands, types);

  const auto rebuild = [&](Function region, bool is_body) {
    Builder inner;
    Values stacks;
    for (size_t s = 0; s < stacked.size(); ++s) stacks.push_back(inner.parameter(types[s]));
    Values parameters;
    for (size_t i = 0; i < operands.size(); ++i) {
      const ArrayType type = builder.type(operands[i]);
      parameters.push_back(is_deferred(i) ? zeros(inner, type).value : inner.parameter(type));
    }
    if (is_body) region.results.insert(region.results.begin(), stacked.begin(), stacked.end());
    const Values made = inner.inline_call(region, parameters);
    if (!is_body) return std::move(inner).finish(made);
    Values results;
    for (size_t s = 0; s < stacked.size(); ++s) {
      const Tensor slab = reshape({&inner, made[s]}, join({{1}}, inner.shape(made[s])));
      const Tensor trip = Tensor{&inner, parameters[count.counter]} - count.first;
      const Scatter place{
          AffineMap::identity(slab.rank()), {{0}, {count.trips - 1}, true}, true, nullptr};
      results.push_back(inner.add_tuple(place, {stacks[s], slab, broadcast(trip, slab.shape())},
                                        {&types[s], 1})[0]);
    }
    for (size_t i = 0; i < body.results.size(); ++i) {
      if (!is_deferred(i)) results.push_back(made[stacked.size() + i]);
    }
    return std::move(inner).finish(results);
  };
  const Values made = builder.add_tuple(
      While{rebuild(*loop.condition, false), rebuild(body, true), loop.trips}, arguments, types);

  Values results;
  const auto* next = made.begin() + stacked.size();
  for (size_t i = 0; i < body.results.size(); ++i)
    results.push_back(is_deferred(i) ? operands[i] : *next++);
  for (const auto& [index, term, op] : sums) {
    std::vector<Tensor> stacks;
    for (Value factor : factors_of(body[op])) {
      stacks.push_back({&builder, made[std::ranges::find(stacked, factor) - stacked.begin()]});
    }
    Tensor total = sum_of_stacks(body[op], stacks);
    if (const auto* map = body[term].get_if<View>())
      total = view(total, map->map, body.type(term).shape);
    results[index] = Tensor{&builder, operands[index]} + total;
  }
  return results;
}

}  // namespace pronghorn::transform
