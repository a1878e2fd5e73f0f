#pragma once

#include <vector>

#include "base/target.h"
#include "loops/nest.h"

// The facts about a nest that its strategy is chosen from.
namespace pronghorn::loops {

inline constexpr int64_t kIrregular = int64_t{1} << 40;

// A load or a store, with its step along each axis, which is kIrregular if it has none.
struct Access {
  Dims steps;
  int width;
  bool writes;
  bool is_reduction;
};

struct Survey {
  std::vector<Access> accesses;
  int64_t cost = 0;   // in instructions for one point
  int64_t width = 1;  // the lanes of one vector
  int64_t accumulators = 0;
  int64_t running = 0;      // cumulative values
  int64_t live_values = 0;  // the most computed values that are needed at once
  bool ordered = false;     // some reduction must take its elements in order
  bool updates = false;
  // Unless updates commute, the last one in row-major order of these axes must win.
  std::vector<size_t> ordered_collisions;
};

// `live_values` is counted only if it is wanted.
Survey survey(const Nest& nest, const Target& target, bool wants_live_values);

}  // namespace pronghorn::loops
