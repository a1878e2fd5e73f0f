#pragma once

#include "runtime/linalg/kernels.h"

// Factorizations and solves of any size, for f32 and f64. Each halves its problem until it fits a
// kernel, which leaves nearly all the work to the contraction routine and its threads.
namespace pronghorn::runtime::linalg {

// About 3 microseconds of these kernels' work, which is what waking a thread costs.
inline constexpr int64_t kProductsWorthAThread = 20'000;

// Replaces b by the x for which a x = b. Reads one triangle of a.
template <typename T>
void solve(Block<T> a, Block<T> b, bool lower, bool unit_diagonal);

// As Kernels::cholesky, and it may overwrite the lower triangle.
template <typename T>
int64_t cholesky(Block<T> a);

// With partial pivoting, as LAPACK's getrf. Returns the first step whose pivot is zero, or 0.
template <typename T>
int64_t lu(Block<T> a, int32_t* pivots);

}  // namespace pronghorn::runtime::linalg
