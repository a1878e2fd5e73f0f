#include "graph/builder.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "graph/ops.h"

namespace pronghorn::graph {
namespace {

class GraphBuilder : public testing::Test {
 protected:
  Tensor parameter(const Dims& shape, DType dtype = DType::kF32) {
    return {&builder, builder.parameter({dtype, shape})};
  }
  Builder builder;
};

TEST_F(GraphBuilder, MergesEqualNodes) {
  const Tensor x = parameter({4});
  const Tensor y = parameter({4});
  EXPECT_EQ((x + y).value, (y + x).value);
  EXPECT_NE((x - y).value, (y - x).value);
}

TEST_F(GraphBuilder, ComposesViewsThatUndoEachOther) {
  const Tensor x = parameter({2, 3, 4});
  EXPECT_EQ(transpose(transpose(x, {2, 0, 1}), {1, 2, 0}).value, x.value);
  EXPECT_EQ(reverse(reverse(x, {1}), {1}).value, x.value);
  EXPECT_EQ(reshape(reshape(x, {6, 4}), {2, 3, 4}).value, x.value);
  EXPECT_EQ(reshape(reshape(x, {2, 3, 2, 1, 2}), {2, 3, 4}).value, x.value);
}

TEST_F(GraphBuilder, SeesThroughConcatenation) {
  const Tensor x = parameter({2, 5});
  const Tensor y = parameter({3, 5});
  EXPECT_EQ(slice_axis(concatenate({{x, y}}, 0), 0, 2, 5).value, y.value);
  EXPECT_EQ(concatenate({{slice_axis(y, 1, 0, 1), slice_axis(y, 1, 1, 5)}}, 1).value, y.value);
}

TEST_F(GraphBuilder, KeepsAdditionOfPositiveZero) {
  const Tensor x = parameter({4});
  EXPECT_NE((x + 0.0).value, x.value);
  EXPECT_EQ((x + -0.0).value, x.value);
}

TEST_F(GraphBuilder, ComputesBeforeBroadcasting) {
  const Tensor wide = apply(Primitive::kExp, broadcast(parameter({3}), {100, 3}, {1}));
  ASSERT_TRUE(builder.node(wide).is<View>());
  EXPECT_EQ(builder.shape(builder.node(wide).operands[0]), Dims{3});
}

TEST_F(GraphBuilder, FoldsIntegerDivisionWithoutTrapping) {
  const auto divide = [&](int64_t a, int64_t b) {
    const Tensor quotient = constant(builder, Scalar::of_int(DType::kS32, a)) /
                            constant(builder, Scalar::of_int(DType::kS32, b));
    return splat_value(builder.function(), quotient).value().to_int();
  };
  EXPECT_EQ(divide(-7, 2), -3);
  EXPECT_EQ(divide(7, 0), -1);
  EXPECT_EQ(divide(INT32_MIN, -1), INT32_MIN);
}

TEST_F(GraphBuilder, RefusesIllFormedNodes) {
  const Tensor x = parameter({4});
  EXPECT_THROW(x + parameter({5}), Error);
  EXPECT_THROW(x + parameter({4}, DType::kS32), Error);
  EXPECT_THROW(view(x, {{1}, {0}, {1}}, {4}), Error);
  EXPECT_THROW(reshape(x, {3}), Error);
}

TEST_F(GraphBuilder, DropsWhatNoResultNeeds) {
  const Tensor x = parameter({4});
  apply(Primitive::kExp, x);
  const Value result = -x;
  EXPECT_EQ(std::move(builder).finish({&result, 1})->size(), 2);
}

}  // namespace
}  // namespace pronghorn::graph
