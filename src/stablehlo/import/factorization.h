#pragma once

#include "stablehlo/import/tensors.h"

// Dense linear algebra as graph ops, on the last two axes of batches of matrices.
namespace pronghorn::stablehlo {

// Reads only the lower triangle. A matrix that is not positive definite gives NaN throughout.
Tensor cholesky(Tensor a);

struct TriangularSystem {
  bool left_side = true;  // op(a) x = b, or else x op(a) = b
  bool lower = true;
  bool unit_diagonal = false;
  bool transposed = false;
  bool conjugated = false;
};

// Up to this order a solve is written out row by row; past it, it is a loop.
inline constexpr int64_t kMaxWrittenOutSolve = 16;

// Reads only the named triangle of `a`.
Tensor triangular_solve(Tensor a, Tensor b, TriangularSystem system);

Tensor transpose_matrices(Tensor x);
Tensor element(Tensor x, int64_t row, int64_t column);

}  // namespace pronghorn::stablehlo
