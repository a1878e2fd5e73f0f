#include "runtime/contraction/contraction.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "runtime/guarded_array.h"
#include "runtime/routine.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace {

using enum DType;
using Axis = ContractionSpec::Axis;
using Axes = std::vector<Axis>;
using Stride = int64_t Axis::*;

std::vector<int64_t> offsets(const Axes& axes, Stride stride) {
  std::vector<int64_t> all = {0};
  for (const Axis& axis : axes) {
    for (const int64_t outer : std::exchange(all, {})) {
      for (int64_t i = 0; i < axis.extent; ++i) all.push_back(outer + i * axis.*stride);
    }
  }
  return all;
}

// An array that just holds what the spec addresses, filled with integers so that sums are exact.
class Array {
 public:
  Array(const ContractionSpec& spec, Stride stride, DType dtype)
      : dtype_(dtype),
        origin_(-reach(spec, stride, -1)),
        values_(origin_ + reach(spec, stride, 1) + 1),
        bytes_(values_.size() * byte_width(dtype)) {
    std::minstd_rand random(values_.size());
    for (size_t i = 0; i < values_.size(); ++i) {
      const int span = dtype == kS16 ? 2001 : is_integer(dtype) ? 256 : 9;
      values_[i] = static_cast<int>(random() % span) - (dtype == kU8 ? 0 : span / 2);
      const uint64_t bits = encode(values_[i]);
      std::memcpy(&bytes_[i * byte_width(dtype)], &bits, byte_width(dtype));
    }
  }

  void* data() const { return bytes_.data() + origin_ * byte_width(dtype_); }
  const int* values() const { return values_.data() + origin_; }
  double read(int64_t offset) const {
    if (dtype_ == kS32) return static_cast<int32_t*>(data())[offset];
    return dtype_ == kF64 ? static_cast<double*>(data())[offset]
                          : static_cast<float*>(data())[offset];
  }

 private:
  static int64_t reach(const ContractionSpec& spec, Stride stride, int direction) {
    int64_t total = 0;
    for (const Axes* axes : {&spec.batch, &spec.m, &spec.n, &spec.k}) {
      for (const Axis& axis : *axes) {
        if (axis.*stride * direction > 0)
          total += std::max<int64_t>(axis.extent - 1, 0) * axis.*stride;
      }
    }
    return total;
  }

  uint64_t encode(int value) const {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    if (is_integer(dtype_)) return value;
    if (dtype_ == kF64) return std::bit_cast<uint64_t>(static_cast<double>(value));
    if (dtype_ == kBF16) return bits >> 16;
    if (dtype_ == kF32 || value == 0) return bits;
    return (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10);
  }

  DType dtype_;
  int64_t origin_;
  std::vector<int> values_;
  GuardedArray<std::byte> bytes_;
};

DType result_of(DType lhs, DType rhs) {
  return lhs == kF64 ? kF64 : is_integer(lhs) && is_integer(rhs) ? kS32 : kF32;
}

void contract(const ContractionSpec& spec, std::array<DType, 2> operands,
              std::array<void*, 3> buffers) {
  const std::array<ArrayType, 2> operand_types = {{{operands[0]}, {operands[1]}}};
  const ArrayType result_type{result_of(operands[0], operands[1])};
  Context context;
  make_routine(spec, {operand_types, {&result_type, 1}})->run(context, buffers.data());
}

void check(const ContractionSpec& spec, DType lhs_dtype = kF32, DType rhs_dtype = kF32) {
  const Array lhs(spec, &Axis::lhs_stride, lhs_dtype);
  const Array rhs(spec, &Axis::rhs_stride, rhs_dtype);
  const Array result(spec, &Axis::result_stride, result_of(lhs_dtype, rhs_dtype));
  contract(spec, {lhs_dtype, rhs_dtype}, {lhs.data(), rhs.data(), result.data()});

  Axes outer = spec.batch;
  for (const Axes* axes : {&spec.m, &spec.n}) outer.insert(outer.end(), axes->begin(), axes->end());
  const std::vector<int64_t> lefts = offsets(outer, &Axis::lhs_stride);
  const std::vector<int64_t> rights = offsets(outer, &Axis::rhs_stride);
  const std::vector<int64_t> outs = offsets(outer, &Axis::result_stride);
  const std::vector<int64_t> left_steps = offsets(spec.k, &Axis::lhs_stride);
  const std::vector<int64_t> right_steps = offsets(spec.k, &Axis::rhs_stride);
  for (size_t i = 0; i < outs.size(); ++i) {
    const int* left = lhs.values() + lefts[i];
    const int* right = rhs.values() + rights[i];
    const int64_t* right_step = right_steps.data();
    int sum = 0;
    for (const int64_t *step = left_steps.data(), *end = step + left_steps.size(); step != end;) {
      sum += left[*step++] * right[*right_step++];
    }
    ASSERT_EQ(result.read(outs[i]), sum) << "at element " << i;
  }
}

// Bits 0, 1 and 2 of `transposed` are for the lhs, the rhs and the result.
ContractionSpec matmul(int64_t m, int64_t n, int64_t k, int transposed = 0) {
  const bool lhs = (transposed & 1) != 0;
  const bool rhs = (transposed & 2) != 0;
  const bool result = (transposed & 4) != 0;
  return {.m = {{m, lhs ? 1 : k, 0, result ? 1 : n}},
          .n = {{n, 0, rhs ? k : 1, result ? m : 1}},
          .k = {{k, lhs ? m : 1, rhs ? 1 : n, 0}}};
}

TEST(Contraction, ComputesEveryTileShape) {
  for (int64_t m = 1; m <= 17; ++m) {
    for (int64_t n = 1; n <= panel_width(kF32) + 17; ++n) {
      check(matmul(m, n, 3));
      check(matmul(m, n, 3), kF64, kF64);
    }
  }
}

TEST(Contraction, ComputesAcrossBlocksInEveryLayoutAndType) {
  for (int transposed = 0; transposed < 8; ++transposed) {
    SCOPED_TRACE(transposed);
    check(matmul(131, 37, 530, transposed));
    check(matmul(5, 601, 530, transposed), kF64, kF64);
    check(matmul(33, 601, 300, transposed), kBF16, kF16);
    check(matmul(4500, 19, 21, transposed), kF16, kF32);
    check(matmul(9, 21, 5003, transposed));
    check(matmul(37, 71, 1031, transposed), kBF16, kBF16);
    check(matmul(37, 71, 1031, transposed), kU8, kS8);
    check(matmul(9, 21, 5003, transposed), kS8, kS16);
    check(matmul(37, 71, 131, transposed), kF32, kS8);
  }
}

TEST(Contraction, HandlesEmptyAxes) {
  check(matmul(20, 40, 0));
  check(matmul(20, 40, 0), kBF16, kBF16);
  check(matmul(0, 40, 3));
  check({});
}

TEST(Contraction, ReadsAnRhsThatIsAlreadyInPanels) {
  const int64_t width = panel_width(kF32);
  const int64_t k = 600;
  check({.m = {{13, k, 0, 5 * width}},
         .n = {{5, 0, k * width, width}, {width, 0, 1, 1}},
         .k = {{k, 1, width, 0}}});
}

TEST(Contraction, ComputesAConvolutionAndItsFilterGradient) {
  constexpr int64_t kSide = 24, kPadded = kSide + 2, kIn = 5, kOut = 20;
  ContractionSpec spec{
      .m = {{4, kPadded * kPadded * kIn, 0, kSide * kSide * kOut},
            {kSide, kPadded * kIn, 0, kSide * kOut},
            {kSide, kIn, 0, kOut}},
      .n = {{kOut, 0, 1, 1}},
      .k = {{3, kPadded * kIn, 3 * kIn * kOut, 0}, {3, kIn, kIn * kOut, 0}, {kIn, 1, kOut, 0}}};
  check(spec);
  std::swap(spec.m, spec.k);
  for (Axes* axes : {&spec.m, &spec.k}) {
    for (Axis& axis : *axes) std::swap(axis.rhs_stride, axis.result_stride);
  }
  check(spec);
}

// Each array holds its axes in a random order; operands' strides may be reversed or overlap.
ContractionSpec random_spec(std::minstd_rand& random) {
  ContractionSpec spec;
  for (Axes* axes : {&spec.batch, &spec.m, &spec.n, &spec.k}) {
    const int64_t rank = random() % (axes == &spec.batch ? 2 : 3);
    for (int64_t i = 0; i < rank; ++i) {
      const int64_t longest = i == 0 && axes != &spec.batch ? 36 : 3;
      axes->push_back({.extent = 1 + static_cast<int64_t>(random() % longest)});
    }
  }
  const auto lay_out = [&](Stride stride, Axes& first, Axes& second) {
    std::vector<Axis*> order;
    for (Axes* axes : {&spec.batch, &first, &second}) {
      for (Axis& axis : *axes) order.push_back(&axis);
    }
    std::ranges::shuffle(order, random);
    int64_t size = 1;
    for (Axis* axis : order) {
      const int oddity = stride == &Axis::result_stride ? -1 : static_cast<int>(random() % 12);
      axis->*stride = oddity == 0 ? -size : oddity == 1 ? 0 : oddity == 2 ? 1 : size;
      size *= axis->extent;
    }
  };
  lay_out(&Axis::lhs_stride, spec.m, spec.k);
  lay_out(&Axis::rhs_stride, spec.k, spec.n);
  lay_out(&Axis::result_stride, spec.m, spec.n);
  return spec;
}

TEST(Contraction, ComputesRandomStridedSpecs) {
  for (int seed = 1; seed <= 1500; ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random(seed);
    const auto narrow = [&] { return std::array{kF32, kF32, kBF16, kF16}[random() % 4]; };
    const DType lhs = seed % 4 == 0 ? kF64 : narrow();
    const DType rhs = seed % 4 == 0 ? kF64 : narrow();
    check(random_spec(random), lhs, rhs);
    if (seed % 4 == 1) check(random_spec(random), kS16, kU8);
  }
}

TEST(Contraction, WidensEveryKindOfHalf) {
  std::array<uint16_t, 6> halves = {0x0001, 0x83ff, 0x0400, 0x7bff, 0xfc00, 0x7e00};
  float one = 1;
  std::array<float, 6> result{};
  contract(matmul(6, 1, 1), {kF16, kF32}, {halves.data(), &one, result.data()});
  EXPECT_TRUE(std::isnan(std::exchange(result[5], 0)));
  EXPECT_EQ(result, (std::array{0x1p-24F, -0x3ffp-24F, 0x1p-14F, 65504.0F, -INFINITY, 0.0F}));
}

TEST(Contraction, GivesTheSameBitsOnOneThread) {
  for (const auto [m, n, k] : {std::array{200, 150, 700}, std::array{12, 20, 40000}}) {
    std::minstd_rand random(1);
    std::vector<float> data(std::max(m, n) * k);
    for (float& value : data) value = std::normal_distribution<float>()(random);
    const auto product = [&, spec = matmul(m, n, k), size = m * n] {
      std::vector<float> result(size);
      contract(spec, {kF32, kF32}, {data.data(), data.data(), result.data()});
      return result;
    };
    const std::vector<float> threaded = product();
    parallel_for(2, 1, [&](int64_t, int64_t, int) { EXPECT_TRUE(product() == threaded); });
  }
}

}  // namespace
}  // namespace pronghorn::runtime
