#pragma once

#include "stablehlo/import/importer.h"

// Dense linear algebra as graph ops, on the last two axes of batches of matrices.
namespace pronghorn::stablehlo {

struct Cholesky {
  Tensor lower;   // zero above the diagonal
  Tensor pivots;  // the squares of its diagonal; the first that is not positive marks a failure
};

// Reads only the lower triangle.
Cholesky cholesky(Tensor a);

struct TriangularSystem {
  bool left_side = true;  // op(a) x = b, or else x op(a) = b
  bool lower = true;
  bool unit_diagonal = false;
  bool transposed = false;
  bool conjugated = false;
};

// Reads only the named triangle of `a`.
Tensor triangular_solve(Tensor a, Tensor b, TriangularSystem system);

// Swaps the last two axes.
Tensor transpose_matrices(Tensor x);
Tensor conjugate(Tensor x);

}  // namespace pronghorn::stablehlo
