#include "loops/jam.h"

#include <algorithm>
#include <ranges>

namespace pronghorn::loops {
namespace {

using Expression = Nest::Expression;

// In instructions. A longer body already hides the latency of its sums and loads.
constexpr int64_t kMaxCost = 8;
// With two vectors for each, the accumulators fill half of 16 registers.
constexpr int64_t kMaxCopies = 4;

bool is_plain_reduction(const Nest& nest) {
  const auto is_plain = [](const Expression& e) {
    return e.kind != Expression::Kind::kStart && e.kind != Expression::Kind::kRunning;
  };
  return nest.outputs.size() == 1 && nest.outputs[0].kind == Nest::Output::Kind::kReduction &&
         instruction_count(nest) <= kMaxCost && std::ranges::all_of(nest.expressions, is_plain);
}

bool shares_a_load(const Nest& nest, Atom variable) {
  return std::ranges::any_of(nest.expressions, [&](const Expression& e) {
    return e.kind == Expression::Kind::kLoad && !e.index.is_constant() &&
           e.index.factor(variable) == 0;
  });
}

// The loop IR's builder merges the loads that the copies have in common.
Nest jam(const Nest& nest, size_t axis, int64_t copies) {
  Nest jammed = nest;
  jammed.expressions.clear();
  jammed.outputs.clear();
  Nest::Axis& blocks = jammed.axes[axis];
  blocks.extent /= copies;
  blocks.variable = jammed.algebra.variable(blocks.extent);
  const Index first = blocks.extent > 1 ? Index::of(blocks.variable, copies) : Index();
  if (blocks.extent == 1) jammed.axes.erase(jammed.axes.begin() + axis);
  for (int64_t copy = 0; copy < copies; ++copy) {
    const auto base = static_cast<Nest::Id>(jammed.expressions.size());
    const auto moved = [&](const Index& index) {
      return jammed.algebra.substitute(index, [&](Atom variable) {
        return variable == nest.axes[axis].variable ? first + copy : Index::of(variable);
      });
    };
    for (Expression e : nest.expressions) {
      for (Nest::Id& operand : e.operands) operand += base;
      e.index = moved(e.index);
      jammed.expressions.push_back(std::move(e));
    }
    for (Nest::Target& target : jammed.outputs.emplace_back(nest.outputs[0]).targets) {
      target = {target.array, moved(target.offset), target.value + base, target.initial + base};
    }
  }
  return jammed;
}

}  // namespace

std::optional<Nest> jam_results(const Nest& nest, const Strategy& strategy) {
  if (!is_plain_reduction(nest)) return std::nullopt;
  for (const Strategy::Loop& loop : std::views::reverse(strategy.loops)) {
    const Nest::Axis& axis = nest.axes[loop.axis];
    if (axis.role != Nest::Role::kParallel || loop.kind != Strategy::Loop::Kind::kPlain ||
        loop.unrolled || !shares_a_load(nest, axis.variable)) {
      continue;
    }
    for (int64_t copies = kMaxCopies; copies > 1; --copies) {
      if (axis.extent % copies == 0) return jam(nest, loop.axis, copies);
    }
  }
  return std::nullopt;
}

}  // namespace pronghorn::loops
