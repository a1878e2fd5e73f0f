#include "stablehlo/import/factorization.h"

#include <limits>

#include "base/error.h"
#include "stablehlo/import/loop.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;

// Repeats x along a new axis.
Tensor spread(Tensor x, int64_t axis, int64_t extent) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + axis, extent);
  return broadcast(x, shape, other_axes(x.rank() + 1, {{axis}}));
}

Tensor outer(Tensor column, Tensor row) {
  const int64_t axis = column.rank() - 1;
  return spread(column, axis + 1, row.extent(axis)) * spread(row, axis, column.extent(axis));
}

Tensor positions(Tensor x, int64_t axis) {
  return iota(*x.builder, {DType::kS32, x.shape()}, axis);
}

Tensor substitute_row_by_row(Tensor a, Tensor b, bool unit_diagonal) {
  const int64_t rows = a.rank() - 2;
  const auto factor = [&](int64_t i, int64_t k) {
    return spread(element(a, i, k), rows, b.shape().back());
  };
  Tensors x;
  for (int64_t i = 0; i < a.extent(rows); ++i) {
    Tensor rest = index_axis(b, rows, i);
    for (int64_t k = 0; k < i; ++k) rest = rest - factor(i, k) * x[k];
    x.push_back(unit_diagonal ? rest : rest / factor(i, i));
  }
  return stack(x, rows);
}

// Step k finishes row k, and takes its share out of the rows below.
Tensor substitute_in_loop(Tensor a, Tensor b, bool unit_diagonal) {
  const int64_t rows = a.rank() - 2;
  const int64_t n = a.extent(rows);
  return counted_loop(n, {&b, 1}, {&a, 1}, [&](Tensor k, std::span<const Tensor> state) {
    const Tensor x = state[0];
    const Tensor column = take(state[1], rows + 1, k);
    Tensor row = take(x, rows, k);
    if (!unit_diagonal) row = row / spread(take(column, rows, k), rows, row.extent(rows));
    const Tensor i = positions(x, rows);
    return Tensors{select(i > k, x - outer(column, row), select(i < k, x, spread(row, rows, n)))};
  })[0];
}

}  // namespace

Tensor transpose_matrices(Tensor x) {
  Dims order = sequence(x.rank());
  std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  return transpose(x, order);
}

Tensor element(Tensor x, int64_t row, int64_t column) {
  return index_axis(index_axis(x, x.rank() - 1, column), x.rank() - 2, row);
}

// Step k finishes column k, and takes its outer product out of the columns to its right.
Tensor cholesky(Tensor a) {
  const int64_t rows = a.rank() - 2;
  const int64_t n = a.extent(rows);
  const Tensor factor = counted_loop(n, {&a, 1}, {}, [&](Tensor k, std::span<const Tensor> state) {
    const Tensor x = state[0];
    const Tensor raw = take(x, rows + 1, k);
    const Tensor root =
        spread(convert(apply(kSqrt, real_part(take(raw, rows, k))), x.dtype()), rows, n);
    const Tensor i = positions(raw, rows);
    const Tensor column = select(i > k, raw / root, select(i < k, full_like(raw, 0), root));
    const Tensor j = positions(x, rows + 1);
    return Tensors{select(j > k, x - outer(column, conjugate(column)),
                          select(j < k, x, spread(column, rows + 1, n)))};
  })[0];
  // A failure at any step reaches the last pivot.
  const Tensor is_definite = real_part(element(factor, n - 1, n - 1)) > 0;
  return select(broadcast(is_definite, a.shape(), sequence(rows)), factor,
                full_like(a, std::numeric_limits<double>::quiet_NaN()));
}

// Every system is a lower one on the left, seen transposed or backwards.
Tensor triangular_solve(Tensor a, Tensor b, TriangularSystem system) {
  require(b.rank() == a.rank(), "its operands differ in rank");
  if (b.type().size() == 0) return b;
  const int64_t rows = a.rank() - 2;
  const bool flips = system.transposed == system.left_side;
  if (system.conjugated) a = conjugate(a);
  if (flips) a = transpose_matrices(a);
  if (!system.left_side) b = transpose_matrices(b);
  require(b.extent(rows) == a.extent(rows), "its matrices do not fit each other");
  const bool is_upper = system.lower == flips;
  if (is_upper) {
    a = reverse(a, {rows, rows + 1});
    b = reverse(b, {rows});
  }
  const bool is_short = a.extent(rows) <= kMaxWrittenOutSolve && !is_complex(a.dtype());
  Tensor x = (is_short ? substitute_row_by_row : substitute_in_loop)(a, b, system.unit_diagonal);
  if (is_upper) x = reverse(x, {rows});
  return system.left_side ? x : transpose_matrices(x);
}

}  // namespace pronghorn::stablehlo
