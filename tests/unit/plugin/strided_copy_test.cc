#include "plugin/strided_copy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace pronghorn::plugin {
namespace {

// The offset of the element that is `index`th in row-major order.
int64_t offset_of(int64_t index, const Dims& shape, const Dims& strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

void expect_copied(const ArrayFormat& format, const Dims& strides) {
  const Dims& shape = format.type.shape;
  const int width = byte_width(format.type.dtype);
  int64_t reach = width;
  for (size_t axis = 0; axis < shape.size(); ++axis) reach += std::abs(strides[axis]) * shape[axis];
  std::vector<std::byte> memory(2 * reach);
  std::ranges::generate(memory, [random = std::minstd_rand()]() mutable {
    return static_cast<std::byte>(random() >> 8);
  });
  const std::byte* source = memory.data() + reach;

  std::vector<std::byte> expected(format.type.bytes());
  const Dims dense = byte_strides(format);
  for (int64_t i = 0; i < format.type.size(); ++i) {
    std::copy_n(source + offset_of(i, shape, strides), width,
                &expected[offset_of(i, shape, dense)]);
  }
  std::vector<std::byte> actual(expected.size());
  strided_copy(format, source, strides, actual.data());
  EXPECT_TRUE(actual == expected) << to_string(format.type) << " from " << to_string(strides);
}

TEST(StridedCopy, MatchesAnElementLoopOnRandomViews) {
  std::mt19937 random(1);
  const auto any = [&](std::initializer_list<int64_t> options) {
    return options.begin()[random() % options.size()];
  };
  for (int trial = 0; trial < 300; ++trial) {
    constexpr std::array kTypes = {DType::kU8, DType::kF16, DType::kF32, DType::kF64, DType::kC128};
    ArrayFormat format = {{kTypes[trial % kTypes.size()], Dims(random() % 4)}};
    for (int64_t& extent : format.type.shape) extent = any({0, 1, 1, 2, 2, 3, 5, 33});
    format.minor_to_major = sequence(format.type.rank());
    std::ranges::shuffle(format.minor_to_major, random);
    Dims strides = byte_strides(format);
    for (int64_t& stride : strides) stride *= any({1, 1, 1, 0, -1, 2});
    std::ranges::shuffle(format.minor_to_major, random);
    expect_copied(format, strides);
  }
}

TEST(StridedCopy, SplitsLargeArraysBetweenThreads) {
  const ArrayFormat format = {{DType::kF64, {301, 333}}, {1, 0}};
  expect_copied(format, {333 * 8, 8});
  expect_copied(format, {8, 301 * 8});
}

}  // namespace
}  // namespace pronghorn::plugin
