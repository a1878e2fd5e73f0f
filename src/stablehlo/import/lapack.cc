#include "stablehlo/import/lapack.h"

#include "stablehlo/import/factorization.h"
#include "stablehlo/import/foreign_call.h"
#include "stablehlo/import/small_factorization.h"

namespace pronghorn::stablehlo {
namespace {

// Written out, the code grows as the cube of the order. Nanoseconds to factor and solve one f32
// system on Zen 3, written out and by the routine, and milliseconds to compile that program:
//
//   Cholesky, batch of order 8   65, 165   (35, 14)
//   Cholesky, loop of order 8    220, 440  (28, 21)
//   LU, loop of order 6          340, 440  (33, 16)
constexpr int64_t kMaxCholeskyOrder = 8;
constexpr int64_t kMaxLuOrder = 6;
constexpr int64_t kMaxSolveOrder = 8;

// Outside a loop, a smaller batch takes less time in the routine than calling the program does.
constexpr int64_t kMinBatch = 16;

}  // namespace

std::optional<Tensors> lower_lapack_call(Instruction& op, std::string_view target) {
  if (!target.starts_with("lapack_s") && !target.starts_with("lapack_d")) return std::nullopt;
  if (op.operands().empty()) return std::nullopt;
  const std::string_view routine = target.substr(std::string_view("lapack_s").size());
  const Tensor a = op.operand(0);
  const DType dtype = target.starts_with("lapack_s") ? DType::kF32 : DType::kF64;
  if (a.dtype() != dtype || a.rank() < 2 || a.type().size() == 0) return std::nullopt;
  const int64_t order = a.shape().back();
  const bool is_square = a.extent(a.rank() - 2) == order;
  const auto writes_out = [&](int64_t largest) {
    return is_square && order <= largest &&
           (a.type().size() / order / order >= kMinBatch || op.importer().is_in_loop(op.syntax()));
  };

  if (routine == "getrf_ffi") return writes_out(kMaxLuOrder) ? getrf_written_out(a) : getrf(a);
  if (!is_square || (routine != "potrf_ffi" && routine != "trsm_ffi")) return std::nullopt;
  const Dictionary& options = backend_config(op);
  const bool lower = options.integer("uplo") == 'L';
  if (routine == "potrf_ffi") {
    return writes_out(kMaxCholeskyOrder) ? potrf_written_out(a, lower) : potrf(a, lower);
  }
  const TriangularSystem system{.left_side = options.integer("side") == 'L',
                                .lower = lower,
                                .unit_diagonal = options.integer("diag") == 'U',
                                .transposed = options.integer("trans_x") != 'N'};
  return Tensors{triangular_solve(a, op.operand(1), system, writes_out(kMaxSolveOrder))};
}

}  // namespace pronghorn::stablehlo
