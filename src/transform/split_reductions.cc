#include "transform/split_reductions.h"

#include <algorithm>

#include "graph/ops.h"
#include "graph/rewriter.h"
#include "transform/split_scatter.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// In elements, a chunk that fits the first cache.
constexpr int64_t kChunk = 4096;
// Long rows are split into about this many chunks for threads, but each chunk's results must be
// written and read again.
constexpr int64_t kChunksOfRows = 16;
constexpr int64_t kLeastRows = 32;
constexpr int64_t kMostRows = 128;
constexpr int64_t kEnoughResults = 16;

struct Split {
  int64_t axis;
  int64_t chunk;
};

std::optional<Split> choose_split(const Dims& shape, const Reduce& reduce) {
  const auto axis = std::ranges::find_if(reduce.axes, [&](int64_t a) { return shape[a] > 1; });
  if (!reduce.reorderable || product(shape) < kLongReduction || axis == reduce.axes.end())
    return std::nullopt;
  const int64_t terms = product(pick(shape, reduce.axes));
  const int64_t row = product(std::span(shape).subspan(reduce.axes.back() + 1));
  const int64_t wanted =
      std::max(std::clamp(terms / kChunksOfRows, kLeastRows, kMostRows), kChunk / row);
  const bool has_enough_results = product(shape) / terms / row >= kEnoughResults;
  if (terms <= (has_enough_results ? 16 : 2) * wanted) return std::nullopt;
  const int64_t extent = shape[*axis];
  const int64_t ideal = std::max<int64_t>(wanted / (terms / extent), 1);
  for (int64_t distance = 0; distance <= ideal / 2; ++distance) {
    for (int64_t chunk : {ideal + distance, ideal - distance}) {
      if (extent % chunk == 0) return Split{*axis, chunk};
    }
  }
  return Split{*axis, ideal};
}

Values add_reduction(Builder& builder, const Reduce& reduce, const Values& inputs,
                     const Values& initial);

// Reduces `count` chunks of `length` from `start`, keeping the axis as the axis of chunks.
Values reduce_chunks(Builder& builder, Reduce reduce, Values inputs, const Values& initial,
                     int64_t axis, int64_t start, int64_t count, int64_t length) {
  Dims shape = builder.shape(inputs[0]);
  AffineMap map = AffineMap::identity(std::ssize(shape));
  map.offsets[axis] = start;
  map.axes.insert(map.axes.begin() + axis, axis);
  map.steps.insert(map.steps.begin() + axis, length);
  shape[axis] = length;
  shape.insert(shape.begin() + axis, count);
  for (Value& input : inputs) input = view({&builder, input}, map, shape);
  for (int64_t& reduced : reduce.axes) reduced += reduced >= axis ? 1 : 0;
  return add_reduction(builder, reduce, inputs, initial);
}

Values add_reduction(Builder& builder, const Reduce& reduce, const Values& inputs,
                     const Values& initial) {
  const Dims shape = builder.shape(inputs[0]);
  const std::optional<Split> split = choose_split(shape, reduce);
  if (!split) {
    Values operands = inputs;
    std::vector<ArrayType> types;
    for (Value value : initial) {
      operands.push_back(value);
      types.push_back(
          {builder.dtype(value), pick(shape, other_axes(std::ssize(shape), reduce.axes))});
    }
    return builder.add_tuple(reduce, operands, types);
  }
  Values neutral = initial;
  if (const auto primitive = single_primitive(*reduce.combiner)) {
    neutral = {constant(builder, *right_identity(*primitive, builder.dtype(initial[0])))};
  }
  const auto [axis, chunk] = *split;
  const int64_t count = shape[axis] / chunk;
  const int64_t rest = shape[axis] % chunk;
  const int64_t chunk_axis = axis - (std::ranges::find(reduce.axes, axis) - reduce.axes.begin());
  Values partial = reduce_chunks(builder, reduce, inputs, neutral, axis, 0, count, chunk);
  if (rest > 0) {
    const Values last =
        reduce_chunks(builder, reduce, inputs, neutral, axis, count * chunk, 1, rest);
    for (size_t i = 0; i < partial.size(); ++i) {
      partial[i] = concatenate({{{&builder, partial[i]}, {&builder, last[i]}}}, chunk_axis);
    }
  }
  return add_reduction(builder, {{chunk_axis}, reduce.combiner, true}, partial, initial);
}

bool splits(const Function& function, const Node& node) {
  if (!node.is<Reduce>()) return false;
  const ArrayType& type = function.type(node.operands[0]);
  const auto primitive = single_primitive(*node.as<Reduce>().combiner);
  return (!primitive || right_identity(*primitive, type.dtype)) &&
         choose_split(type.shape, node.as<Reduce>());
}

class Splitter : public Rewriter {
  bool enter(const Function& source) override {
    for (Value value = 0; value < source.size(); ++value) {
      if (splits(source, source[value]) || is_worth_splitting(source, source[value])) return true;
    }
    return false;
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    if (is_worth_splitting(source, source[value]))
      return {add_split_scatter(builder, std::get<Scatter>(op), operands)};
    if (!splits(source, source[value])) {
      return clone(builder, source, value, std::move(op), std::move(operands));
    }
    auto* const middle = operands.begin() + source[value].result_count;
    return add_reduction(builder, std::get<Reduce>(op), {operands.begin(), middle},
                         {middle, operands.end()});
  }
};

}  // namespace

Region split_reductions(const Region& main) { return Splitter().run(main); }

}  // namespace pronghorn::transform
