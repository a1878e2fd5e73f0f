#include "stablehlo/import/small_factorization.h"

#include <vector>

#include "stablehlo/import/factorization.h"

namespace pronghorn::stablehlo {
namespace {

using Matrix = std::vector<Tensors>;

Matrix take_apart(Tensor a) {
  Matrix m(a.shape().back());
  for (int64_t i = 0; i < std::ssize(m); ++i) {
    for (int64_t j = 0; j < std::ssize(m); ++j) m[i].push_back(element(a, i, j));
  }
  return m;
}

Tensor put_together(const Matrix& m) {
  const int64_t batch_rank = m[0][0].rank();
  Tensors rows;
  for (const Tensors& row : m) rows.push_back(stack(row, batch_rank));
  return stack(rows, batch_rank);
}

// LAPACK counts from 1.
Tensor ordinal(Tensor like, int64_t index) {
  return constant(*like.builder, Scalar::of_int(DType::kS32, index + 1), like.shape());
}

// LAPACK's `info`: the first step that failed, or 0.
Tensor first_failure(const Tensors& failed) {
  Tensor info = ordinal(failed[0], -1);
  for (int64_t k = std::ssize(failed) - 1; k >= 0; --k)
    info = select(failed[k], ordinal(info, k), info);
  return info;
}

// Brings to row k the first of the rows from there on whose element in column k is largest.
Tensor choose_pivot(Matrix& m, int64_t k) {
  Tensor chosen = ordinal(m[k][k], k);
  Tensor largest = apply(Primitive::kAbs, m[k][k]);
  for (int64_t i = k + 1; i < std::ssize(m); ++i) {
    const Tensor size = apply(Primitive::kAbs, m[i][k]);
    chosen = select(size > largest, ordinal(chosen, i), chosen);
    largest = select(size > largest, size, largest);
  }
  const Tensors displaced = m[k];
  for (int64_t i = k + 1; i < std::ssize(m); ++i) {
    const Tensor swaps = equal(chosen, ordinal(chosen, i));
    for (size_t j = 0; j < m.size(); ++j) {
      m[k][j] = select(swaps, m[i][j], m[k][j]);
      m[i][j] = select(swaps, displaced[j], m[i][j]);
    }
  }
  return chosen;
}

}  // namespace

Tensors potrf_written_out(Tensor a, bool lower) {
  Matrix m = take_apart(lower ? a : transpose_matrices(a));
  Tensors failed;
  for (size_t i = 0; i < m.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) {
      Tensor rest = m[i][j];
      for (size_t k = 0; k < j; ++k) rest = rest - m[i][k] * m[j][k];
      if (j == i) failed.push_back(rest <= 0);
      m[i][j] = j == i ? apply(Primitive::kSqrt, rest) : rest / m[j][j];
    }
  }
  return {lower ? put_together(m) : transpose_matrices(put_together(m)), first_failure(failed)};
}

// A zero pivot leaves its column as it is.
Tensors getrf_written_out(Tensor a) {
  Matrix m = take_apart(a);
  Tensors swaps, failed;
  for (int64_t k = 0; k < std::ssize(m); ++k) {
    swaps.push_back(choose_pivot(m, k));
    failed.push_back(equal(m[k][k], 0));
    const Tensor divisor = select(failed.back(), full_like(m[k][k], 1), m[k][k]);
    for (size_t i = k + 1; i < m.size(); ++i) {
      m[i][k] = m[i][k] / divisor;
      for (size_t j = k + 1; j < m.size(); ++j) m[i][j] = m[i][j] - m[i][k] * m[k][j];
    }
  }
  return {put_together(m), stack(swaps, a.rank() - 2), first_failure(failed)};
}

}  // namespace pronghorn::stablehlo
