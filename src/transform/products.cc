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

}  // namespace

bool suits_routine(const Function& function, Value value) {
  const Node& node = function[value];
  const Dot& dot = node.as<Dot>();
  const ArrayType& lhs = function.type(node.operands[0]);
  const ArrayType& rhs = function.type(node.operands[1]);
  const auto is_readable = [&](DType dtype) {
    return dtype == node.type.dtype ||
           (node.type.dtype == DType::kF32 && (dtype == DType::kBF16 || dtype == DType::kF16));
  };
  if (!is_float(node.type.dtype) || !is_readable(lhs.dtype) || !is_readable(rhs.dtype))
    return false;
  const int64_t batch = product(pick(lhs.shape, dot.lhs_batch));
  const int64_t k = product(pick(lhs.shape, dot.lhs_contracting));
  const int64_t m = lhs.size() / batch / k;
  const int64_t n = rhs.size() / batch / k;
  return std::min(m, n) > 1 && k > 4 && m * n > 16 && m * n * k > 2048;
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

std::optional<Tensor> pack_into_panels(Tensor rhs, Dot& dot, DType result) {
  const Dims free = other_axes(rhs.rank(), join(dot.rhs_batch, dot.rhs_contracting));
  const int64_t width = runtime::panel_width(result);
  if (free.empty() || rhs.extent(free.back()) % width != 0) return std::nullopt;
  const Dims order = join(join(dot.rhs_batch, free), dot.rhs_contracting);
  const int64_t panels = std::ssize(dot.rhs_batch) + std::ssize(free) - 1;
  AffineMap map{Dims(rhs.rank(), 0), order, Dims(rhs.rank(), 1)};
  Dims shape = pick(rhs.shape(), order);
  map.steps[panels] = width;
  shape[panels] /= width;
  map.add_axis(free.back());
  shape.push_back(width);
  dot.rhs_batch = sequence(std::ssize(dot.rhs_batch));
  dot.rhs_contracting = other_axes(rhs.rank(), sequence(panels + 1));
  return stored_copy(view(convert(rhs, result), map, shape));
}

}  // namespace pronghorn::transform
