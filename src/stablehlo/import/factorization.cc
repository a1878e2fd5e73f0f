#include "stablehlo/import/factorization.h"

#include "stablehlo/import/loop.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;

Tensor real_part(Tensor x) { return is_complex(x.dtype()) ? apply(kReal, x) : x; }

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

// Forward substitution. Step k finishes row k, and takes its share out of the rows below.
Tensor solve_lower(Tensor a, Tensor b, bool unit_diagonal) {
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

Tensor conjugate(Tensor x) {
  return is_complex(x.dtype()) ? apply(kComplex, apply(kReal, x), -apply(kImag, x)) : x;
}

// Step k finishes column k, and takes its outer product out of the columns to its right.
Cholesky cholesky(Tensor a) {
  const int64_t rows = a.rank() - 2;
  const int64_t n = a.extent(rows);
  const Tensor none = real_part(full_like(index_axis(a, rows, 0), 0));
  const Tensors done =
      counted_loop(n, {{a, none}}, {}, [&](Tensor k, std::span<const Tensor> state) {
        const Tensor x = state[0];
        const Tensor raw = take(x, rows + 1, k);
        const Tensor pivot = spread(real_part(take(raw, rows, k)), rows, n);
        const Tensor root = convert(apply(kSqrt, pivot), x.dtype());
        const Tensor is_diagonal = equal(positions(raw, rows), k);
        const Tensor column = select(is_diagonal, root, raw / root);
        const Tensor j = positions(x, rows + 1);
        return Tensors{select(j > k, x - outer(column, conjugate(column)),
                              select(j < k, x, spread(column, rows + 1, n))),
                       select(is_diagonal, pivot, state[1])};
      });
  return {select(positions(a, rows) >= positions(a, rows + 1), done[0], full_like(a, 0)), done[1]};
}

// Every system is a lower one on the left, seen transposed or backwards.
Tensor triangular_solve(Tensor a, Tensor b, TriangularSystem system) {
  if (b.type().size() == 0) return b;
  const int64_t rows = a.rank() - 2;
  const bool flips = system.transposed == system.left_side;
  if (system.conjugated) a = conjugate(a);
  if (flips) a = transpose_matrices(a);
  if (!system.left_side) b = transpose_matrices(b);
  const Tensor x = system.lower != flips
                       ? solve_lower(a, b, system.unit_diagonal)
                       : reverse(solve_lower(reverse(a, {rows, rows + 1}), reverse(b, {rows}),
                                             system.unit_diagonal),
                                 {rows});
  return system.left_side ? x : transpose_matrices(x);
}

}  // namespace pronghorn::stablehlo
