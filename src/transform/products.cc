#include "transform/products.h"

#include <algorithm>

#include "runtime/contraction/contraction.h"

namespace pronghorn::transform {

using namespace graph;

namespace {

// Where the summed axes go among the result's, so that the larger operand is walked in memory
// order.
int64_t place_of_terms(Tensor lhs, Tensor rhs, const Dot& dot, int64_t rank) {
  const bool is_right = rhs.type().size() >= lhs.type().size();
  const Tensor x = is_right ? rhs : lhs;
  const Dims& contracting = is_right ? dot.rhs_contracting : dot.lhs_contracting;
  const Dims free =
      other_axes(x.rank(), join(is_right ? dot.rhs_batch : dot.lhs_batch, contracting));
  const auto* view = x.builder->node(x).get_if<View>();
  const auto depth = [&](int64_t axis) { return view != nullptr ? view->map.axes[axis] : axis; };
  const int64_t first_free = is_right ? rank - std::ssize(free) : std::ssize(dot.lhs_batch);
  for (int64_t i = 0; i < std::ssize(free) && !contracting.empty(); ++i) {
    if (depth(free[i]) > depth(contracting.back())) return first_free + i;
  }
  return rank;
}

struct Sides {
  int64_t m, n, k;
};

Sides sides_of(const ArrayType& lhs, const ArrayType& rhs, const Dot& dot) {
  const int64_t batch = product(pick(lhs.shape, dot.lhs_batch));
  const int64_t k = product(pick(lhs.shape, dot.lhs_contracting));
  return {lhs.size() / batch / k, rhs.size() / batch / k, k};
}

}  // namespace

bool suits_routine(const ArrayType& lhs, const ArrayType& rhs, const Dot& dot, DType result) {
  if (!runtime::can_contract(lhs.dtype, result) || !runtime::can_contract(rhs.dtype, result))
    return false;
  const auto [m, n, k] = sides_of(lhs, rhs, dot);
  // A call to the routine takes 150 ns before any arithmetic, as long as a generated 17x17 product.
  return std::min(m, n) > 1 && k > 4 && m * n > 16 && m * n * k > 5000;
}

Tensor narrowest(Tensor operand, DType result) {
  const Node& node = operand.builder->node(operand);
  if (!node.is(Primitive::kConvert) || node.type.dtype != result) return operand;
  const Tensor source{operand.builder, node.operands[0]};
  return runtime::can_contract(source.dtype(), result) ? source : operand;
}

Tensor expand_product(Tensor lhs, Tensor rhs, const Dot& dot, const ArrayType& result) {
  const Dims terms = pick(lhs.shape(), dot.lhs_contracting);
  const int64_t first_term = place_of_terms(lhs, rhs, dot, result.rank());
  Dims shape = result.shape;
  shape.insert(shape.begin() + first_term, terms.begin(), terms.end());
  Dims summed = sequence(std::ssize(terms));
  for (int64_t& axis : summed) axis += first_term;
  const Dims kept = other_axes(std::ssize(shape), summed);
  size_t next_free = dot.lhs_batch.size();
  const auto spread = [&](Tensor x, const Dims& batch, const Dims& contracting) {
    Dims axes(x.rank());
    for (size_t i = 0; i < batch.size(); ++i) axes[batch[i]] = kept[i];
    for (size_t i = 0; i < terms.size(); ++i) axes[contracting[i]] = summed[i];
    for (int64_t axis : other_axes(x.rank(), join(batch, contracting)))
      axes[axis] = kept[next_free++];
    const bool is_narrow = is_float(x.dtype()) && !is_native(x.dtype());
    return broadcast(convert(is_narrow ? convert(x, DType::kF32) : x, result.dtype), shape, axes);
  };
  const Tensor left = spread(lhs, dot.lhs_batch, dot.lhs_contracting);
  const Tensor right = spread(rhs, dot.rhs_batch, dot.rhs_contracting);

  if (result.dtype != DType::kBool) return sum(left * right, summed);
  return reduce(Primitive::kOr, left & right, zeros(*lhs.builder, {DType::kBool, {}}), summed);
}

PackedProduct::PackedProduct(Tensor fixed, bool is_lhs, Dot dot, DType result)
    : dot_(std::move(dot)), is_swapped_(is_lhs), result_(result) {
  if (is_lhs) dot_ = {dot_.rhs_batch, dot_.lhs_batch, dot_.rhs_contracting, dot_.lhs_contracting};
  const Dims free = other_axes(fixed.rank(), join(dot_.rhs_batch, dot_.rhs_contracting));
  const Dims leading = pick(fixed.shape(), join(dot_.rhs_batch, dot_.rhs_contracting));
  columns_ = pick(fixed.shape(), free);
  const int64_t width = runtime::panel_width(result);
  const int64_t count = ceil_div(product(columns_), width);

  Tensor x =
      transpose(convert(fixed, result), join(join(dot_.rhs_batch, dot_.rhs_contracting), free));
  x = reshape(x, join(leading, {{product(columns_)}}));
  const Dims none(x.rank(), 0);
  Dims high = none;
  high.back() = count * width - product(columns_);
  x = reshape(pad(x, zeros(*x.builder, {result, {}}), none, high, none),
              join(leading, {{count, width}}));
  const int64_t batch = std::ssize(dot_.rhs_batch);
  Dims order = sequence(x.rank());
  std::rotate(order.begin() + batch, order.end() - 2, order.end() - 1);
  panels_ = stored_copy(transpose(x, order));
  dot_.rhs_batch = sequence(batch);
  dot_.rhs_contracting = other_axes(x.rank() - 1, sequence(batch + 1));
}

Tensor PackedProduct::multiply(Tensor other, Tensor panels) const {
  Tensor x = dot(other, panels, dot_, result_);
  Dims rows = x.shape();
  rows.resize(rows.size() - 2);
  x = reshape(x, join(rows, {{x.extent(x.rank() - 2) * x.extent(x.rank() - 1)}}));
  x = reshape(slice_axis(x, std::ssize(rows), 0, product(columns_)), join(rows, columns_));
  if (!is_swapped_) return x;
  Dims order = sequence(x.rank());
  std::rotate(order.begin() + std::ssize(dot_.rhs_batch), order.begin() + std::ssize(rows),
              order.end());
  return transpose(x, order);
}

bool is_worth_packing(const Function& function, Value value, size_t operand) {
  const Node& node = function[value];
  const ArrayType& lhs = function.type(node.operands[0]);
  const ArrayType& rhs = function.type(node.operands[1]);
  const Sides sides = sides_of(lhs, rhs, node.as<Dot>());
  const auto free = [&](size_t i) { return i == 0 ? sides.m : sides.n; };
  if (!suits_routine(lhs, rhs, node.as<Dot>(), node.type.dtype) ||
      runtime::contracts_pairs(lhs.dtype, rhs.dtype, node.type.dtype, std::min(sides.m, sides.n))) {
    return false;
  }
  const Node& fixed = function[node.operands[operand]];
  // Packing a convolution's windows would store every one of them.
  if (fixed.is<View>() && fixed.type.size() > function.type(fixed.operands[0]).size()) return false;
  // The routine reads a left operand where it lies, but wants many columns.
  const int64_t width = runtime::panel_width(node.type.dtype);
  const bool is_other_thin = free(1 - operand) < width && free(operand) > free(1 - operand);
  return is_other_thin || (operand == 1 && 2 * free(1) > width);
}

bool is_worth_transposing(const Function& function, Value value, size_t operand) {
  // Adding up a vector's lanes costs as much as a row of this length does.
  constexpr int64_t kLongestRow = 48;
  // A larger matrix waits for memory either way, and its copy would show in the peak.
  constexpr int64_t kMostBytes = 8 << 20;
  const Node& node = function[value];
  const ArrayType& matrix = function.type(node.operands[operand]);
  return matrix.rank() == 2 && function.type(node.operands[1 - operand]).rank() == 1 &&
         node.as<Dot>().lhs_contracting.size() == 1 && matrix.shape[1] <= kLongestRow &&
         matrix.shape[0] >= 4 * kLongestRow && matrix.bytes() <= kMostBytes;
}

}  // namespace pronghorn::transform
