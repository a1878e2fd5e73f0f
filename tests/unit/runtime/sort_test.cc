#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <compare>
#include <cstring>
#include <deque>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "base/primitive.h"
#include "runtime/guarded_array.h"
#include "runtime/routine.h"

namespace pronghorn::runtime {
namespace {

using enum DType;
using Order = SortSpec::Order;

class Array {
 public:
  explicit Array(const ArrayType& type) : dtype_(type.dtype), bytes_(type.bytes()) {}

  void* data() const { return bytes_.data(); }
  Scalar get(int64_t i) const {
    Scalar value{dtype_, 0};
    std::memcpy(&value.bits, &bytes_[i * byte_width(dtype_)], byte_width(dtype_));
    return value;
  }
  void set(int64_t i, uint64_t bits) {
    std::memcpy(&bytes_[i * byte_width(dtype_)], &bits, byte_width(dtype_));
  }

 private:
  DType dtype_;
  GuardedArray<std::byte> bytes_;
};

// Any bits, near ties, and many ties among zeros and NaNs of both signs.
uint64_t random_bits(DType dtype, int style, std::mt19937_64& random) {
  const uint64_t mask = ~uint64_t{0} >> (64 - bit_width(dtype));
  const uint64_t sign = (random() & 1) << (bit_width(dtype) - 1);
  if (style == 0) return random() & mask;
  if (style == 1) return (sign | random() % 50 | (random() % 3) << 29) & mask;
  return sign | std::array<uint64_t, 4>{0, 1 & mask, mask >> 1, mask >> 2 << 1}[random() % 4];
}

// A number that compares as the element should.
long double rank_of(Scalar x, SortSpec::Key key) {
  long double rank = is_signed(x.dtype) ? static_cast<long double>(x.to_int()) : x.bits;
  if (is_float(x.dtype) && key.order == Order::kTotalOrder) {
    const uint64_t sign = uint64_t{1} << (bit_width(x.dtype) - 1);
    if (x.bits >= sign) rank = -1.0L - (x.bits - sign);
  } else if (is_float(x.dtype)) {
    rank = std::isnan(x.to_double()) ? 1e400L
                                     : std::clamp<long double>(x.to_double(), -1e399L, 1e399L);
  }
  return key.descending ? -rank : rank;
}

// Checks `routine_spec`, which must give the first `kept` elements that `spec` describes.
template <typename Spec>
void check(const Spec& routine_spec, const SortSpec& spec, const std::vector<DType>& dtypes,
           int64_t rows, int64_t length, int64_t kept, int style) {
  SCOPED_TRACE(testing::Message() << name(dtypes[0]) << " " << length << " style " << style);
  std::mt19937_64 random(length);
  std::vector<ArrayType> operands;
  std::vector<ArrayType> results;
  std::deque<Array> arrays;
  for (const DType dtype : dtypes) {
    Array& array = arrays.emplace_back(operands.emplace_back(ArrayType{dtype, {rows, length}}));
    for (int64_t i = 0; i < rows * length; ++i) array.set(i, random_bits(dtype, style, random));
  }
  for (const int64_t output : spec.outputs) {
    const DType dtype = output == SortSpec::kPositions ? kS32 : dtypes[output];
    arrays.emplace_back(results.emplace_back(ArrayType{dtype, {rows, kept}}));
  }
  std::vector<void*> buffers(arrays.size());
  std::ranges::transform(arrays, buffers.begin(), &Array::data);
  Context context;
  make_routine(routine_spec, {operands, results})->run(context, buffers.data());

  const size_t keys = spec.keys.size();
  for (int64_t row = 0; row < rows; ++row) {
    std::vector<long double> ranks;
    for (int64_t i = row * length; i < (row + 1) * length; ++i) {
      for (size_t k = 0; k < keys; ++k) ranks.push_back(rank_of(arrays[k].get(i), spec.keys[k]));
    }
    std::vector<int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.data(), order.data() + length,
              [keys, rank = ranks.data()](int64_t a, int64_t b) {
                for (size_t k = 0; k < keys; ++k) {
                  if (rank[a * keys + k] != rank[b * keys + k])
                    return rank[a * keys + k] < rank[b * keys + k];
                }
                return a < b;
              });
    for (size_t r = 0; r < results.size(); ++r) {
      for (int64_t i = 0; i < kept; ++i) {
        const uint64_t expected = spec.outputs[r] == SortSpec::kPositions
                                      ? order[i]
                                      : arrays[spec.outputs[r]].get(row * length + order[i]).bits;
        ASSERT_EQ(arrays[dtypes.size() + r].get(row * kept + i).bits, expected) << "at " << i;
      }
    }
  }
}

void check_sort(const SortSpec& spec, const std::vector<DType>& dtypes,
                std::initializer_list<int64_t> lengths = {0, 1, 2, 9, 17, 70, 161, 300, 2100}) {
  for (const int64_t length : lengths) {
    for (int style = 0; style < 3; ++style) {
      check(spec, spec, dtypes, length < 1000 ? 3 : 1, length, length, style);
    }
  }
}

TEST(Sort, SortsEveryKeyTypeInEveryOrder) {
  for (const DType dtype : {kBool, kS4, kS8, kU16, kS32, kU32, kS64, kU64, kF32, kF64}) {
    for (const Order order : {Order::kNatural, Order::kTotalOrder}) {
      if (order == Order::kTotalOrder && !is_float(dtype)) continue;
      for (const bool descending : {false, true}) {
        check_sort({{{order, descending}}, {0}}, {dtype});
        check_sort({{{order, descending}}, {SortSpec::kPositions, 0}}, {dtype});
      }
    }
  }
}

TEST(Sort, BreaksTiesByLaterKeysAndCarriesOtherOperands) {
  check_sort({{{}, {.descending = true}, {}}, {3, 2, 1, 0, 4}}, {kBool, kF64, kS32, kBF16, kU8});
}

TEST(Sort, SharesALongRowBetweenThreads) {
  check_sort({{{}}, {0}}, {kF32}, {70'001});
  check_sort({{{}, {}}, {1, SortSpec::kPositions}}, {kF64, kS8}, {40'001});
}

TEST(Sort, SharesManyRowsBetweenThreads) {
  const SortSpec spec{{{}}, {0}};
  check(spec, spec, {kF32}, 2000, 7, 7, 2);
  const SortSpec positions{{{}}, {SortSpec::kPositions, 0}};
  for (int style = 0; style < 3; ++style) check(positions, positions, {kF32}, 999, 7, 7, style);
}

TEST(TopK, GivesTheStartOfADescendingSort) {
  const SortSpec spec{{{Order::kTotalOrder, true}}, {0, SortSpec::kPositions}};
  for (const DType dtype : {kU8, kS32, kF32, kF64}) {
    for (const int64_t length : {1, 63, 64, 1000, 4099}) {
      for (const int64_t k : {int64_t{0}, int64_t{1}, length / 9, length}) {
        for (int style = 0; style < 3; ++style)
          check(TopKSpec{}, spec, {dtype}, 2, length, k, style);
      }
    }
  }
}

}  // namespace
}  // namespace pronghorn::runtime
