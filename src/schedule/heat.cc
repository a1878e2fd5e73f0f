#include "schedule/heat.h"

#include <algorithm>
#include <ranges>

#include "base/hash_map.h"

namespace pronghorn::schedule {
namespace {

// What calling a compiled function from Python costs anyway.
constexpr double kDispatchCycles = 10'000;
constexpr double kUnknownTrips = 16;
// Guesses at trip counts can be far out, so a nest in a loop is cold only at a much smaller share.
constexpr double kHotShare = 0.04;
constexpr double kWarmShare = 0.005;
constexpr double kRepeatedWarmShare = 0.0005;

double routine_cycles(const runtime::CallTable::RoutineCall& call, const Target& target) {
  if (const auto* product = std::get_if<runtime::ContractionSpec>(&call.spec)) {
    auto terms = static_cast<double>(call.results[0].bytes());
    for (const auto& axis : product->k) terms *= static_cast<double>(axis.extent);
    return terms / (2.0 * target.vector_bytes);
  }
  double cycles = 200;
  for (const ArrayType& type : call.operands) cycles += 4 * static_cast<double>(type.size());
  return cycles;
}

// Callees come before their callers.
void list_procedures(const Block& block, HashSet<const Procedure*>& seen,
                     std::vector<const Procedure*>& order) {
  for (const Step& step : block) {
    for (const Block* inner : blocks_of(step)) list_procedures(*inner, seen, order);
    const auto* run = std::get_if<RunProcedure>(&step.action);
    if (run == nullptr || !seen.insert(run->procedure.get()).second) continue;
    list_procedures(run->procedure->body, seen, order);
    order.push_back(run->procedure.get());
  }
}

}  // namespace

HeatMap::HeatMap(const Procedure& main, const Target& target)
    : target_(target), total_cycles_(kDispatchCycles) {
  HashSet<const Procedure*> seen;
  std::vector<const Procedure*> order;
  list_procedures(main.body, seen, order);
  visit(main.body, 1);
  for (const Procedure* callee : std::views::reverse(order)) visit(callee->body, calls_[callee]);
}

void HeatMap::visit(const Block& block, double runs) {
  for (const Step& step : block) {
    double inner_runs = runs;
    if (const auto* run = std::get_if<RunNest>(&step.action)) {
      const auto cycles =
          static_cast<double>(choose_strategy(run->nest, target_, loops::Heat::kCold).cycles);
      nests_[&step] = {runs, cycles};
      total_cycles_ += runs * cycles;
    } else if (const auto* routine = std::get_if<RunRoutine>(&step.action)) {
      total_cycles_ += runs * routine_cycles(routine->call, target_);
    } else if (const auto* call = std::get_if<RunProcedure>(&step.action)) {
      calls_[call->procedure.get()] += runs * static_cast<double>(call->tiles);
    } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      inner_runs *= repeat->trips > 0 ? static_cast<double>(repeat->trips) : kUnknownTrips;
    }
    for (const Block* inner : blocks_of(step)) visit(*inner, std::min(inner_runs, 1e100));
  }
}

loops::Heat HeatMap::heat(const Step& nest) const {
  const auto [runs, cycles] = nests_.at(&nest);
  const double share = runs * std::max(cycles, 4.0) / total_cycles_;
  if (share >= kHotShare && runs * cycles >= 4 * kDispatchCycles) return loops::Heat::kHot;
  return share >= (repeats(nest) ? kRepeatedWarmShare : kWarmShare) ? loops::Heat::kWarm
                                                                    : loops::Heat::kCold;
}

}  // namespace pronghorn::schedule
