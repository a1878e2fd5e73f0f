#include "profile/machine_limits.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "runtime/allocator.h"
#include "runtime/routine.h"
#include "runtime/thread_pool.h"

namespace pronghorn::profile {
namespace {

constexpr int kTries = 4;
constexpr int64_t kStreamBytes = 128 << 20;
constexpr int64_t kGrain = 1 << 20;
// For one thread. It is a multiple of every register tile.
constexpr int64_t kMatrixSide = 384;

double best_seconds(absl::FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  Clock::duration best = Clock::duration::max();
  for (int i = 0; i < kTries; ++i) {
    const Clock::time_point start = Clock::now();
    work();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

runtime::Allocation zeros(int64_t bytes) {
  runtime::Allocation memory(bytes);
  runtime::parallel_for(bytes, kGrain, [&](int64_t begin, int64_t end, int /*worker*/) {
    std::memset(memory.data() + begin, 0, end - begin);
  });
  return memory;
}

// The C library's search reads with the widest vectors.
double read_rate() {
  const runtime::Allocation memory = zeros(kStreamBytes);
  return kStreamBytes / best_seconds([&] {
           runtime::parallel_for(kStreamBytes, kGrain, [&](int64_t begin, int64_t end, int) {
             PRONGHORN_CHECK(std::memchr(memory.data() + begin, 1, end - begin) == nullptr);
           });
         });
}

double product_rate() {
  const int64_t side = kMatrixSide * std::lround(std::cbrt(runtime::thread_count()) + 0.4);
  const ArrayType type{DType::kF32, {side, side}};
  const runtime::ContractionSpec spec{
      .m = {{side, side, 0, side}}, .n = {{side, 0, 1, 1}}, .k = {{side, 1, side, 0}}};
  const auto routine = runtime::make_routine(spec, {std::array{type, type}, {&type, 1}});
  const runtime::Allocation operand = zeros(type.bytes());
  const runtime::Allocation result = zeros(type.bytes());
  const std::array<void*, 3> buffers = {operand.data(), operand.data(), result.data()};
  runtime::Context context;
  return 2 * std::pow(side, 3) / best_seconds([&] { routine->run(context, buffers.data()); });
}

}  // namespace

MachineLimits measure_machine() { return {read_rate(), product_rate()}; }

}  // namespace pronghorn::profile
