#include "base/shape.h"

#include <gtest/gtest.h>

namespace pronghorn {
namespace {

TEST(Shape, RowMajorStridesCountElements) {
  EXPECT_EQ(row_major_strides(Dims{2, 3, 4}), (Dims{12, 4, 1}));
}

TEST(Shape, InversePermutationUndoesPick) {
  const Dims values = {10, 20, 30};
  const Dims permutation = {2, 0, 1};
  EXPECT_EQ(pick(pick(values, permutation), inverse_permutation(permutation)), values);
}

TEST(Shape, NarrowElementsTakeAByte) { EXPECT_EQ((ArrayType{DType::kS4, {3, 5}}).bytes(), 15); }

}  // namespace
}  // namespace pronghorn
