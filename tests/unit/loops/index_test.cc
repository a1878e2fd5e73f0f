#include "loops/index.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace pronghorn::loops {
namespace {

TEST(IndexAlgebra, UnflatteningAlongTheSameAxesLeavesNoDivision) {
  IndexAlgebra algebra;
  const Index row = Index::of(algebra.variable(5));
  const Index column = Index::of(algebra.variable(7));
  EXPECT_EQ(algebra.quotient(row * 7 + column, 7), row);
  EXPECT_EQ(algebra.remainder(row * 7 + column, 7), column);
  EXPECT_EQ(algebra.remainder(Index(34) - row * 7 - column, 7), Index(6) - column);
}

TEST(IndexAlgebra, FlatteningUndoesUnflattening) {
  IndexAlgebra algebra;
  const Index flat = Index::of(algebra.variable(3 * 5 * 7));
  const Index rows = algebra.quotient(flat, 7);
  const Index again =
      algebra.quotient(rows, 5) * 35 + algebra.remainder(rows, 5) * 7 + algebra.remainder(flat, 7);
  EXPECT_EQ(algebra.recombined(again), flat);
}

TEST(IndexAlgebra, SimplifiedIndicesKeepTheirValuesAndRanges) {
  std::mt19937 random(1);
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 3000; ++trial) {
    IndexAlgebra algebra;
    std::array<int64_t, 3> point{};
    std::vector<std::pair<Index, int64_t>> known;
    for (int64_t& coordinate : point) {
      const int extent = between(1, 24);
      coordinate = between(0, extent - 1);
      known.emplace_back(Index::of(algebra.variable(extent)), coordinate);
    }
    for (int step = 0; step < 6; ++step) {
      const auto [a, a_value] = known[between(0, static_cast<int>(known.size()) - 1)];
      const auto [b, b_value] = known[between(0, static_cast<int>(known.size()) - 1)];
      const int scale = between(-8, 12);
      const int shift = between(-5, 20);
      const int divisor = between(1, 16);
      const Index sum = algebra.recombined(a * scale + b + shift);
      const int64_t value = a_value * scale + b_value + shift;
      const int64_t remainder = (value % divisor + divisor) % divisor;
      known.emplace_back(algebra.quotient(sum, divisor), (value - remainder) / divisor);
      known.emplace_back(algebra.remainder(sum, divisor), remainder);
    }
    for (const auto& [index, value] : known) {
      const Index evaluated =
          algebra.substitute(index, [&](Atom variable) { return point[variable]; });
      ASSERT_EQ(evaluated, Index(value)) << algebra.to_string(index);
      ASSERT_LE(algebra.range(index).least, value);
      ASSERT_GE(algebra.range(index).greatest, value);
    }
  }
}

}  // namespace
}  // namespace pronghorn::loops
