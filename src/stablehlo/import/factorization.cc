#include "stablehlo/import/factorization.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/error.h"
#include "stablehlo/import/loop.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;
using runtime::LinearAlgebraSpec;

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

// Step k finishes column k, and takes its outer product out of the columns to its right.
Tensor cholesky_in_loop(Tensor a) {
  const int64_t rows = a.rank() - 2;
  const int64_t n = a.extent(rows);
  return counted_loop(n, {&a, 1}, {}, [&](Tensor k, std::span<const Tensor> state) {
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
}

// The routine's first result replaces its last operand. The others are s32, with these extents
// after the batch's.
Tensors call_routine(LinearAlgebraSpec spec, const Tensors& operands,
                     const std::vector<Dims>& extents) {
  const Tensor x = operands.back();
  const Dims batch = pick(x.shape(), sequence(x.rank() - 2));
  graph::Library library{.spec = std::make_shared<const runtime::RoutineSpec>(spec),
                         .aliased_operands = {std::ssize(operands) - 1},
                         .batch_rank = std::ssize(batch)};
  std::vector<ArrayType> types = {x.type()};
  for (const Dims& last : extents) {
    types.push_back({DType::kS32, join(batch, last)});
    library.aliased_operands.push_back(-1);
  }
  return add_tuple(*x.builder, library, operands, types);
}

Tensor is_below_diagonal(Tensor x) {
  return positions(x, x.rank() - 2) > positions(x, x.rank() - 1);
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

Tensors potrf(Tensor a, bool lower) {
  const auto as_upper = [&](Tensor x) { return lower ? transpose_matrices(x) : x; };
  Tensors results = call_routine({LinearAlgebraSpec::Kind::kCholesky}, {as_upper(a)}, {Dims()});
  results[0] = select(as_upper(is_below_diagonal(a)), a, as_upper(results[0]));
  return results;
}

Tensors getrf(Tensor a) {
  const int64_t steps = std::min(a.extent(a.rank() - 2), a.extent(a.rank() - 1));
  return call_routine({LinearAlgebraSpec::Kind::kLu}, {a}, {Dims{steps}, Dims()});
}

Tensor cholesky(Tensor a) {
  const auto or_nan = [&](Tensor is_definite, Tensor factor) {
    return select(broadcast(is_definite, a.shape(), sequence(a.rank() - 2)), factor,
                  full_like(a, std::numeric_limits<double>::quiet_NaN()));
  };
  // A failure or a NaN at any step reaches the last pivot, unless the routine stops there.
  const auto ends_well = [&](Tensor factor) {
    return real_part(element(factor, a.shape().back() - 1, a.shape().back() - 1)) > 0;
  };
  if (is_complex(a.dtype())) {
    const Tensor factor = cholesky_in_loop(a);
    return or_nan(ends_well(factor), factor);
  }
  const Tensors results = potrf(a, true);
  return or_nan(equal(results[1], 0) & ends_well(results[0]),
                select(transpose_matrices(is_below_diagonal(a)), full_like(a, 0), results[0]));
}

// Every system is one on the left, seen transposed, and a lower one, seen backwards.
Tensor triangular_solve(Tensor a, Tensor b, TriangularSystem system, bool written_out) {
  const int64_t rows = a.rank() - 2;
  require(b.rank() == a.rank() && b.dtype() == a.dtype() &&
              pick(a.shape(), sequence(rows)) == pick(b.shape(), sequence(rows)) &&
              b.extent(system.left_side ? rows : rows + 1) == a.extent(rows),
          "its matrices {} and {} do not fit each other", to_string(a.type()), to_string(b.type()));
  if (b.type().size() == 0) return b;
  const auto on_left = [&](Tensor x) { return system.left_side ? x : transpose_matrices(x); };
  const bool flips = system.transposed == system.left_side;
  if (!written_out && !is_complex(a.dtype())) {
    const LinearAlgebraSpec spec{LinearAlgebraSpec::Kind::kSolve, system.lower, flips,
                                 system.unit_diagonal};
    return on_left(call_routine(spec, {a, on_left(b)}, {})[0]);
  }
  if (system.conjugated) a = conjugate(a);
  if (flips) a = transpose_matrices(a);
  const bool is_upper = system.lower == flips;
  const auto as_lower = [&](Tensor x) { return is_upper ? reverse(x, {rows}) : x; };
  if (is_upper) a = reverse(a, {rows, rows + 1});
  const auto substitute = written_out ? substitute_row_by_row : substitute_in_loop;
  return on_left(as_lower(substitute(a, as_lower(on_left(b)), system.unit_diagonal)));
}

}  // namespace pronghorn::stablehlo
