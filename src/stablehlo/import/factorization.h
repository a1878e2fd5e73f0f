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

// Reads only the named triangle of `a`. Written out, its code grows as the square of the order.
Tensor triangular_solve(Tensor a, Tensor b, TriangularSystem system, bool written_out = false);

// As LAPACK's, for f32 and f64 arrays that are not empty. potrf leaves the other triangle as it
// was, and lets a NaN spread without counting it as a failure.
Tensors potrf(Tensor a, bool lower);
Tensors getrf(Tensor a);

Tensor transpose_matrices(Tensor x);
Tensor element(Tensor x, int64_t row, int64_t column);

}  // namespace pronghorn::stablehlo
