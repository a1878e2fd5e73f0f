// The routine that takes each matrix of a batch through a factorization or a solve.

#include <algorithm>

#include "base/error.h"
#include "runtime/linalg/recursive.h"
#include "runtime/routine.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace linalg {
namespace {

template <typename T>
class Batch final : public Routine {
 public:
  Batch(const LinearAlgebraSpec& spec, const Dims& shape)
      : spec_(spec),
        rows_(shape.end()[-2]),
        columns_(shape.back()),
        count_(product(shape) / (rows_ * columns_)) {}

  void run(Context& /*context*/, void* const* buffers) const override {
    // Short rows make each product several times slower than the kernels' best.
    constexpr int64_t kShortRow = 16;
    const int64_t products =
        rows_ * (columns_ + kShortRow) * std::min(rows_, kProductsWorthAThread);
    parallel_for(count_, ceil_div(2 * kProductsWorthAThread, products),
                 [&](int64_t begin, int64_t end, int /*worker*/) {
                   for (int64_t i = begin; i < end; ++i) run_one(buffers, i);
                 });
  }

 private:
  static Block<T> matrix(void* buffer, int64_t index, int64_t rows, int64_t columns) {
    return {static_cast<T*>(buffer) + index * rows * columns, rows, columns, columns};
  }

  void run_one(void* const* buffers, int64_t i) const {
    const auto integers = [&](size_t buffer) { return static_cast<int32_t*>(buffers[buffer]); };
    const Block<T> x = matrix(buffers[1], i, rows_, columns_);
    switch (spec_.kind) {
      case LinearAlgebraSpec::Kind::kCholesky:
        integers(2)[i] = static_cast<int32_t>(cholesky(x));
        return;
      case LinearAlgebraSpec::Kind::kLu:
        integers(3)[i] = static_cast<int32_t>(lu(x, integers(2) + i * std::min(rows_, columns_)));
        return;
      case LinearAlgebraSpec::Kind::kSolve: {
        const Block<T> a = matrix(buffers[0], i, rows_, rows_);
        solve(spec_.transposed ? a.transposed() : a, x, spec_.lower != spec_.transposed,
              spec_.unit_diagonal);
      }
    }
  }

  LinearAlgebraSpec spec_;
  int64_t rows_;
  int64_t columns_;
  int64_t count_;
};

}  // namespace
}  // namespace linalg

std::unique_ptr<Routine> make_routine(const LinearAlgebraSpec& spec, RoutineTypes types) {
  const ArrayType& type = types.results[0];
  PRONGHORN_CHECK(type.size() > 0);
  if (type.dtype == DType::kF64) return std::make_unique<linalg::Batch<double>>(spec, type.shape);
  return std::make_unique<linalg::Batch<float>>(spec, type.shape);
}

}  // namespace pronghorn::runtime
