// StableHLO's own factorization and solve. JAX calls LAPACK instead wherever LAPACK has the type.

#include <array>

#include "stablehlo/enumerators.h"
#include "stablehlo/import/factorization.h"
#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

// Narrow floats are too coarse for the intermediate values.
Tensor square_matrices(Tensor a) {
  require(a.rank() >= 2 && a.extent(a.rank() - 1) == a.extent(a.rank() - 2) &&
              (info(a.dtype()).kind & kFractions) != 0,
          "it needs square matrices of floats, not {}", to_string(a.type()));
  return bit_width(a.dtype()) < 32 ? convert(a, DType::kF32) : a;
}

Tensors lower_cholesky(Instruction& op) {
  const Tensor a = square_matrices(op.operand(0));
  if (a.type().size() == 0) return op.operands();
  const Tensor result = op.attributes().flag("lower")
                            ? cholesky(a)
                            : transpose_matrices(cholesky(transpose_matrices(a)));
  return {convert(result, op.operand(0).dtype())};
}

Tensors lower_triangular_solve(Instruction& op) {
  const Dictionary& attributes = op.attributes();
  const auto transpose = attributes.enumerator<Transpose>("transpose_a");
  const Tensor a = square_matrices(op.operand(0));
  const Tensor b = op.operand(1);
  const Tensor x = triangular_solve(a, convert(b, a.dtype()),
                                    {.left_side = attributes.flag("left_side"),
                                     .lower = attributes.flag("lower"),
                                     .unit_diagonal = attributes.flag("unit_diagonal"),
                                     .transposed = transpose != Transpose::kNone,
                                     .conjugated = transpose == Transpose::kAdjoint});
  return {convert(x, b.dtype())};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.cholesky", lower_cholesky},
    {"stablehlo.triangular_solve", lower_triangular_solve},
});

}  // namespace

Rules linear_algebra_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
