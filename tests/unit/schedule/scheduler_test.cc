#include "schedule/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "graph/ops.h"
#include "schedule/dag.h"
#include "schedule/lower.h"
#include "schedule/tiling/tiling.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;
using enum Primitive;

class Scheduler : public testing::Test {
 protected:
  Tensor parameter(const Dims& shape) {
    return {&builder, builder.parameter({DType::kF32, shape})};
  }

  std::shared_ptr<const Procedure> plan(const Values& results) {
    return schedule({form_tiles(std::move(builder).finish(results))}, host_target(), {});
  }

  // The largest arena of any procedure.
  static int64_t scratch_bytes(const Procedure& main, Isa isa = Isa::kAvx2) {
    const auto procedures = lower(main, target_for(isa)).table.procedures;
    return std::ranges::max(procedures, {}, &runtime::CallTable::Procedure::arena_bytes)
        .arena_bytes;
  }

  Builder builder;
};

TEST_F(Scheduler, SeveralElementwiseResultsAreOneNestWithNoScratch) {
  const Tensor shared = apply(kExp, parameter({1 << 20}));
  const auto main = plan({shared + 1, shared * shared, sum(shared, {0})});
  EXPECT_EQ(main->body.size(), 1);
  EXPECT_EQ(scratch_bytes(*main), 0);
}

TEST_F(Scheduler, RowNormalisationKeepsItsIntermediateInATile) {
  const Tensor weights = apply(kExp, parameter({4096, 512}));
  const auto main = plan({weights / broadcast(sum(weights, {1}), weights.shape(), {0})});
  EXPECT_LT(scratch_bytes(*main), 128 << 10);
}

TEST_F(Scheduler, APrimeNumberOfRowsIsTiledWithNoCopyOfTheResult) {
  const Tensor weights = apply(kExp, parameter({4093, 512}));
  const auto main = plan({weights / broadcast(sum(weights, {1}), weights.shape(), {0})});
  EXPECT_LT(scratch_bytes(*main), 128 << 10);
}

TEST_F(Scheduler, AShortSumOfCostlyTermsIsSharedOutInTiles) {
  const auto main = plan({sum(apply(kLog1p, apply(kExp, parameter({5003}))), {0})});
  EXPECT_TRUE(std::ranges::any_of(main->body, [](const Step& step) {
    return std::holds_alternative<RunProcedure>(step.action) &&
           std::get<RunProcedure>(step.action).tiles > 1;
  }));
}

TEST_F(Scheduler, AFormulaOfManySharedStepsIsOneNest) {
  Tensor x = parameter({1000});
  for (int step = 0; step < 20; ++step) x = (x + 1) * (x - 2);
  EXPECT_EQ(scratch_bytes(*plan({x})), 0);
}

TEST_F(Scheduler, ALongSumOfSquaredFormulasIsCutIntoSeveralNests) {
  const Tensor x = parameter({1000});
  Tensor total = x;
  for (int i = 1; i <= 200; ++i) {
    const Tensor term = apply(kTanh, x + i);
    total = total + term * term;
  }
  EXPECT_GE(plan({total})->body.size(), 4);
}

TEST_F(Scheduler, AttentionNeverStoresAllItsScores) {
  const Dims heads = {4, 2048, 64};
  const Tensor scores = dot(parameter(heads), parameter(heads), {{0}, {0}, {2}, {2}}, DType::kF32);
  const Tensor weights = apply(kExp, scores);
  const Tensor normal = weights / broadcast(sum(weights, {2}), weights.shape(), {0, 1});
  const auto main = plan({dot(normal, parameter(heads), {{0}, {0}, {2}, {1}}, DType::kF32)});
  EXPECT_LT(scratch_bytes(*main), 4 << 20);
}

TEST_F(Scheduler, ALoopUpdatesItsStateInPlace) {
  const std::vector<ArrayType> types = {{DType::kS32, {}}, {DType::kF32, {1 << 20}}};
  const auto region = [&](bool is_body) {
    Builder inner;
    const Tensor i{&inner, inner.parameter(types[0])};
    const Tensor state{&inner, inner.parameter(types[1])};
    const Tensor next =
        dynamic_update_slice(state, dynamic_slice(state, {{i + 2}}, {3}) + 1, {{i}});
    return std::move(inner).finish(is_body ? Values{i + 1, next} : Values{i < 1000});
  };
  const Values results = builder.add_tuple(While{region(false), region(true)},
                                           {zeros(builder, types[0]), parameter({1 << 20})}, types);
  EXPECT_LT(scratch_bytes(*plan(results)), 1024);
}

TEST_F(Scheduler, VectorsHaveTheTargetsWidth) {
  const auto main = plan({parameter({4096}) + 1});
  for (const Isa isa : {Isa::kSse4, Isa::kAvx2, Isa::kAvx512, Isa::kNeon}) {
    const Target& target = target_for(isa);
    const loops::Function kernel = lower(*main, target).functions[0];
    const auto store =
        std::ranges::find(kernel.instructions, loops::Opcode::kStore, &loops::Instruction::opcode);
    ASSERT_NE(store, kernel.instructions.end());
    EXPECT_EQ(store->lanes * 4, target.vector_bytes);
  }
}

TEST(Dag, RefusesCyclesAndKeepsItsOrder) {
  Dag dag;
  const Dag::Vertex a = dag.add_vertex();
  const Dag::Vertex b = dag.add_vertex();
  const Dag::Vertex c = dag.add_vertex();
  const Dag::Vertex d = dag.add_vertex();
  ASSERT_TRUE(dag.add_edge(a, b, true));
  ASSERT_TRUE(dag.add_edge(b, c, false));
  EXPECT_FALSE(dag.add_edge(c, a, false));
  EXPECT_FALSE(dag.merge(a, b));
  EXPECT_FALSE(dag.merge(a, c));
  EXPECT_TRUE(dag.add_edge(d, a, true));
  EXPECT_TRUE(dag.merge(b, c));
  EXPECT_EQ(dag.order(), (std::vector{d, a, dag.find(c)}));
}

}  // namespace
}  // namespace pronghorn::schedule
