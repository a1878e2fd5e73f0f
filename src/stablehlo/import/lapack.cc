// Small factorizations, written out element by element. Each element is an array over the batch, so
// the whole factorization is one elementwise kernel with the batch in its lanes.

#include "stablehlo/import/lapack.h"

#include <vector>

#include "stablehlo/import/factorization.h"
#include "stablehlo/import/foreign_call.h"

namespace pronghorn::stablehlo {
namespace {

// The work, and so the time to compile, grows as the cube of the order. Nanoseconds for each f32
// matrix of a batch, on one Zen 5 core, here and in OpenBLAS (and milliseconds to compile it here):
//
//   order     3             6              8               16
//   potrf     10, 84 (20)   52, 199 (25)   62, 284 (60)    250, 705 (220)
//   getrf     13, 108 (20)  66, 297 (80)   133, 496 (180)  887, 1677 (1080)
//   trsm      7, 117 (7)    19, 228 (12)   20, 239 (10)    154, 465 (40)
constexpr int64_t kMaxCholeskyOrder = 8;
constexpr int64_t kMaxLuOrder = 6;
// Outside a loop, a smaller batch takes less time in LAPACK than calling the program does.
constexpr int64_t kMinBatch = 16;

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
  for (int64_t k = std::ssize(failed) - 1; k >= 0; --k) {
    info = select(failed[k], ordinal(info, k), info);
  }
  return info;
}

// The other triangle is left as it was, and a NaN spreads without counting as a failure.
Tensors potrf(Tensor a, const Dictionary& options) {
  const bool lower = options.integer("uplo") == 'L';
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

// A zero pivot leaves its column as it is.
Tensors getrf(Tensor a) {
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

Tensors trsm(Tensor a, Tensor b, const Dictionary& options) {
  return {triangular_solve(a, b,
                           {.left_side = options.integer("side") == 'L',
                            .lower = options.integer("uplo") == 'L',
                            .unit_diagonal = options.integer("diag") == 'U',
                            .transposed = options.integer("trans_x") != 'N'})};
}

}  // namespace

std::optional<Tensors> inline_lapack_call(Instruction& op, std::string_view target) {
  // Complex division is so long that writing it out gains nothing.
  if (!target.starts_with("lapack_s") && !target.starts_with("lapack_d")) return std::nullopt;
  if (op.operands().empty()) return std::nullopt;
  const std::string_view routine = target.substr(std::string_view("lapack_s").size());
  const Tensor a = op.operand(0);
  if (a.rank() < 2 || a.type().size() == 0) return std::nullopt;
  const int64_t order = a.shape().back();
  if (a.extent(a.rank() - 2) != order) return std::nullopt;
  if (a.type().size() / order / order < kMinBatch && !op.importer().is_in_loop(op.syntax())) {
    return std::nullopt;
  }

  if (routine == "potrf_ffi" && order <= kMaxCholeskyOrder) return potrf(a, backend_config(op));
  if (routine == "getrf_ffi" && order <= kMaxLuOrder) return getrf(a);
  if (routine == "trsm_ffi" && order <= kMaxWrittenOutSolve) {
    return trsm(a, op.operand(1), backend_config(op));
  }
  return std::nullopt;
}

}  // namespace pronghorn::stablehlo
