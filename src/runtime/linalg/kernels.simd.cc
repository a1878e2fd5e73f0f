#include "runtime/linalg/kernels.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/simd.h"

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::linalg {
namespace {

using namespace simd;

// A sum of `count` rows, each times a factor.
template <typename T>
struct Combination {
  const T* rows;
  int64_t row_step;
  const T* factors;
  int64_t factor_step;
  int64_t count;
};

// row = (row - combination) / divisor, in pieces of kVectors vectors and then of each smaller size.
template <bool kDivides, typename T, int kVectors = 8, int kCount = kLanes<T>>
[[gnu::always_inline]] inline void reduce_row(T* row, int64_t length, Combination<T> terms,
                                              T divisor = 1) {
  constexpr int kWidth = kVectors * kCount;
  for (; length >= kWidth; length -= kWidth, row += kWidth, terms.rows += kWidth) {
    Vector<T, kCount> rest[kVectors];
    PRONGHORN_UNROLL
    for (int j = 0; j < kVectors; ++j) rest[j] = load<T, kCount>(row + j * kCount);
    PRONGHORN_PRAGMA(GCC unroll 1)
    for (int64_t k = 0; k < terms.count; ++k) {
      const T factor = terms.factors[k * terms.factor_step];
      PRONGHORN_UNROLL
      for (int j = 0; j < kVectors; ++j) {
        rest[j] -= factor * load<T, kCount>(terms.rows + k * terms.row_step + j * kCount);
      }
    }
    PRONGHORN_UNROLL
    for (int j = 0; j < kVectors; ++j)
      store(row + j * kCount, kDivides ? rest[j] / divisor : rest[j]);
  }
  if constexpr (kVectors > 1) {
    reduce_row<kDivides, T, kVectors / 2, kCount>(row, length, terms, divisor);
  } else if constexpr (kCount > 1) {
    reduce_row<kDivides, T, 1, kCount / 2>(row, length, terms, divisor);
  }
}

template <typename T>
void substitute_rows(Block<T> a, Block<T> b, bool unit_diagonal) {
  for (int64_t i = 0; i < b.rows; ++i) {
    reduce_row<true>(&b(i, 0), b.columns, {b.data, b.row_step, &a(i, 0), a.column_step, i},
                     unit_diagonal ? 1 : a(i, i));
  }
}

template <typename T>
int64_t factor_rows(Block<T> a) {
  for (int64_t i = 0; i < a.rows; ++i) {
    T pivot = a(i, i);
    for (int64_t k = 0; k < i; ++k) pivot -= a(k, i) * a(k, i);
    if (pivot <= 0) return i + 1;
    a(i, i) = std::sqrt(pivot);
    reduce_row<true>(&a(i, i) + 1, a.columns - i - 1,
                     {&a(0, i) + 1, a.row_step, &a(0, i), a.row_step, i}, a(i, i));
  }
  return 0;
}

// The first of the largest in magnitude.
template <typename T>
int64_t choose_pivot(const T* column, int64_t count) {
  int64_t chosen = 0;
  for (int64_t i = 1; i < count; ++i) {
    if (std::abs(column[i]) > std::abs(column[chosen])) [[unlikely]]
      chosen = i;
  }
  return chosen;
}

// Crout's order, in which each step finishes a column of L and a row of U. L is held transposed in
// `space`, so that both are sums of rows.
template <typename T>
int64_t eliminate_columns(Block<T> a, int64_t first, int64_t last, int32_t* pivots, T* space) {
  const Block<T> u = a.part(first, first, a.rows - first, last - first);
  const int64_t steps = std::min(u.rows, u.columns);
  const Block<T> l = Block<T>{space, steps, u.rows, u.rows}.transposed();
  for (int64_t i = 0; i < u.rows; ++i) {
    for (int64_t k = 0; k < steps; ++k) l(i, k) = u(i, k);
  }
  int64_t failure = 0;
  for (int64_t k = 0; k < steps; ++k) {
    T* const column = &l(k, k);
    reduce_row<false>(column, u.rows - k, {&l(k, 0), l.column_step, &u(0, k), u.row_step, k});
    const int64_t chosen = k + choose_pivot(column, u.rows - k);
    pivots[first + k] = static_cast<int32_t>(first + chosen + 1);
    if (chosen != k) {
      std::swap_ranges(&a(first + k, 0), &a(first + k, 0) + a.columns, &a(first + chosen, 0));
      for (int64_t j = 0; j < steps; ++j) std::swap(l(k, j), l(chosen, j));
    }
    const T pivot = u(k, k) = column[0];
    if (pivot == 0 && failure == 0) failure = first + k + 1;
    if (pivot != 0) reduce_row<true>(column + 1, u.rows - k - 1, {column}, pivot);
    reduce_row<false>(&u(k, k) + 1, u.columns - k - 1,
                      {&u(0, k) + 1, u.row_step, &l(k, 0), l.column_step, k});
  }
  for (int64_t i = 1; i < u.rows; ++i) {
    for (int64_t k = 0; k < std::min(i, steps); ++k) u(i, k) = l(i, k);
  }
  return failure;
}

}  // namespace
}  // namespace pronghorn::runtime::linalg
PRONGHORN_SIMD_END

namespace pronghorn::runtime::linalg {

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::substitute(Block<T> a, Block<T> b, bool unit_diagonal) {
  substitute_rows(a, b, unit_diagonal);
}

template <Isa kIsa, typename T>
int64_t Kernels<kIsa, T>::cholesky(Block<T> a) {
  return factor_rows(a);
}

template <Isa kIsa, typename T>
int64_t Kernels<kIsa, T>::eliminate(Block<T> a, int64_t first, int64_t last, int32_t* pivots,
                                    T* space) {
  return eliminate_columns(a, first, last, pivots, space);
}

template struct Kernels<simd::kIsa, float>;
template struct Kernels<simd::kIsa, double>;

}  // namespace pronghorn::runtime::linalg
