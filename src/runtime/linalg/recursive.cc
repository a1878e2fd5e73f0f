#include "runtime/linalg/recursive.h"

#include <algorithm>

#include "runtime/contraction/contraction.h"
#include "runtime/dispatch.h"
#include "runtime/scratch.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime::linalg {
namespace {

// A block of this order, 18 KB of f64, stays in the first cache beside the rows that it acts on.
constexpr int64_t kLargestKernel = 48;
// A thread solves for this many columns, which then stay in its own cache from step to step.
constexpr int64_t kColumnsPerTask = 128;

// About half, in whole vectors.
int64_t half_of(int64_t order) { return round_up(order / 2, 16); }

template <typename T>
void subtract(Block<T> result, Block<T> lhs, Block<T> rhs) {
  const ContractionSpec spec{.m = {{result.rows, lhs.row_step, 0, result.row_step}},
                             .n = {{result.columns, 0, rhs.column_step, 1}},
                             .k = {{lhs.columns, lhs.column_step, rhs.row_step, 0}}};
  subtract_contraction(spec, lhs.data, rhs.data, result.data);
}

template <typename T>
void solve_columns(Block<T> a, Block<T> b, bool lower, bool unit_diagonal) {
  const int64_t n = a.rows;
  if (n <= kLargestKernel) {
    // Seen backwards, an upper triangle is a lower one.
    if (!lower) a = {&a(n - 1, n - 1), n, n, -a.row_step, -a.column_step};
    if (!lower) b = {&b(n - 1, 0), n, b.columns, -b.row_step};
    return for_host([&](auto isa) { Kernels<isa, T>::substitute(a, b, unit_diagonal); });
  }
  const int64_t early = lower ? half_of(n) : n - half_of(n);
  const int64_t late = n - early;
  const int64_t early_start = lower ? 0 : late;
  const int64_t late_start = lower ? early : 0;
  const Block<T> known = b.part(early_start, 0, early, b.columns);
  const Block<T> rest = b.part(late_start, 0, late, b.columns);
  solve_columns(a.part(early_start, early_start, early, early), known, lower, unit_diagonal);
  subtract(rest, a.part(late_start, early_start, late, early), known);
  solve_columns(a.part(late_start, late_start, late, late), rest, lower, unit_diagonal);
}

// Takes u'u from the upper triangle of a, and from some of the lower.
template <typename T>
void subtract_gram(Block<T> a, Block<T> u) {
  const int64_t n = a.rows;
  if (n <= 2 * kLargestKernel) return subtract(a, u.transposed(), u);
  const int64_t half = half_of(n);
  const Block<T> left = u.part(0, 0, u.rows, half);
  const Block<T> right = u.part(0, half, u.rows, n - half);
  subtract_gram(a.part(0, 0, half, half), left);
  subtract(a.part(0, half, half, n - half), left.transposed(), right);
  subtract_gram(a.part(half, half, n - half, n - half), right);
}

template <typename T>
int64_t eliminate(Block<T> a, int64_t first, int64_t last, int32_t* pivots) {
  const int64_t width = last - first;
  const int64_t steps = std::min(width, a.rows - first);
  if (steps <= kLargestKernel) {
    const Scratch space(steps * (a.rows - first) * sizeof(T));
    return for_host([&](auto isa) {
      return Kernels<isa, T>::eliminate(a, first, last, pivots, space.as<T>());
    });
  }
  const int64_t half = half_of(steps);
  const int64_t middle = first + half;
  const int64_t early_failure = eliminate(a, first, middle, pivots);
  const Block<T> upper = a.part(first, middle, half, last - middle);
  solve(a.part(first, first, half, half), upper, true, true);
  subtract(a.part(middle, middle, a.rows - middle, last - middle),
           a.part(middle, first, a.rows - middle, half), upper);
  const int64_t late_failure = eliminate(a, middle, last, pivots);
  return early_failure != 0 ? early_failure : late_failure;
}

}  // namespace

template <typename T>
void solve(Block<T> a, Block<T> b, bool lower, bool unit_diagonal) {
  if (b.columns <= kColumnsPerTask) return solve_columns(a, b, lower, unit_diagonal);
  const int64_t width =
      round_up(ceil_div(b.columns, round_up(ceil_div(b.columns, kColumnsPerTask), 2)), 16);
  const int64_t grain = ceil_div(kProductsWorthAThread, a.rows * a.rows * width / 2);
  parallel_for(ceil_div(b.columns, width), grain, [&](int64_t begin, int64_t end, int /*worker*/) {
    for (int64_t column = begin * width; column < std::min(end * width, b.columns);
         column += width) {
      solve_columns(a, b.part(0, column, b.rows, std::min(width, b.columns - column)), lower,
                    unit_diagonal);
    }
  });
}

template <typename T>
int64_t cholesky(Block<T> a) {
  const int64_t n = a.rows;
  if (n <= kLargestKernel) return for_host([&](auto isa) { return Kernels<isa, T>::cholesky(a); });
  const int64_t half = half_of(n);
  const Block<T> top = a.part(0, 0, half, half);
  const Block<T> side = a.part(0, half, half, n - half);
  const Block<T> rest = a.part(half, half, n - half, n - half);
  if (const int64_t failure = cholesky(top); failure != 0) return failure;
  solve(top.transposed(), side, true, false);
  subtract_gram(rest, side);
  const int64_t failure = cholesky(rest);
  return failure != 0 ? half + failure : 0;
}

template <typename T>
int64_t lu(Block<T> a, int32_t* pivots) {
  return eliminate(a, 0, a.columns, pivots);
}

template void solve(Block<float>, Block<float>, bool, bool);
template void solve(Block<double>, Block<double>, bool, bool);
template int64_t cholesky(Block<float>);
template int64_t cholesky(Block<double>);
template int64_t lu(Block<float>, int32_t*);
template int64_t lu(Block<double>, int32_t*);

}  // namespace pronghorn::runtime::linalg
