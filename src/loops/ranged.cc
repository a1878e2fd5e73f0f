#include "loops/ranged.h"

#include <algorithm>

namespace pronghorn::loops {
namespace {

using Loop = Strategy::Loop;
using Role = Nest::Role;

// Waking a worker and moving its share of the data between caches costs about 3 microseconds.
// A call that rounds 32,768 floats, about 16,000 cycles, takes 12.1 us shared and 13.9 us alone.
constexpr int64_t kCyclesWorthThreads = 14'000;
constexpr int64_t kCyclesPerTask = 7'000;
// Threads that share out the columns of a scatter prefetch each other's lines in every row. Adding
// up 301 rows of 1013 floats, 500 cycles each, takes 175 us so and 87 us alone.
constexpr int64_t kCyclesPerScatteredRun = 1'000;

}  // namespace

void make_ranged(const Nest& nest, Strategy& strategy) {
  // The outermost loop that is long enough to share out evenly, or else the longest.
  constexpr int64_t kLongEnough = 32;
  Loop* chosen = nullptr;
  int64_t most_trips = 1;
  for (Loop& loop : strategy.loops) {
    const Nest::Axis& axis = nest.axes[loop.axis];
    // Threads that shared out the columns would each read short runs.
    if (loop.kind == Loop::Kind::kBands && most_trips >= 4) break;
    if (axis.role != Role::kParallel || loop.unrolled || loop.kind == Loop::Kind::kWithinTile)
      continue;
    const int64_t trips = axis.extent / loop.step;
    if (trips <= most_trips || most_trips >= kLongEnough) continue;
    chosen = &loop;
    most_trips = trips;
  }
  if (chosen == nullptr) return;
  chosen->is_ranged = true;
  const int64_t extent = nest.axes[chosen->axis].extent;
  strategy.range = chosen->overlaps ? extent : most_trips * chosen->step;
  int64_t tasks = strategy.cycles < kCyclesWorthThreads ? 1 : strategy.cycles / kCyclesPerTask;
  if (const Nest::Axis& rows = nest.axes[strategy.loops[0].axis]; rows.role == Role::kColliding) {
    tasks = std::clamp<int64_t>(strategy.cycles / rows.extent / kCyclesPerScatteredRun, 1, tasks);
  }
  strategy.grain = ceil_div(ceil_div(strategy.range, chosen->step), tasks) * chosen->step;
}

}  // namespace pronghorn::loops
