#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/target.h"
#include "loops/nest.h"

namespace pronghorn::loops {

// How a nest is run. It depends on the nest and the target alone, and never on the thread count, so
// that sums are always taken in one order.
struct Strategy {
  struct Loop {
    enum class Kind : uint8_t {
      kPlain,
      kVector,      // takes `step` points at a time, one per lane
      kTiles,       // takes `step` points at a time, for the kWithinTile loop further in
      kWithinTile,  // over those `step` points
      // Gives `step` points at a time to the last loop, which is over the same reduced axis. In
      // between, the accumulators wait in their results.
      kBands
    };
    size_t axis;
    Kind kind = Kind::kPlain;
    int64_t step = 1;
    bool unrolled = false;
    // A short last step moves back to be a whole one, which saves a second copy of the body.
    bool overlaps = false;
    // It covers only the function's [begin, end), so that threads can share the nest.
    bool is_ranged = false;
  };

  std::vector<Loop> loops;  // outermost first, with reduced axes innermost but for kBands
  int64_t range = 1;        // of the ranged loop
  int64_t grain = 1;        // the least part of the range that is worth a thread
  int64_t cycles = 0;       // roughly, of the whole nest
  int64_t code_size = 0;    // roughly, in instructions
};

// A nest's share of the program's time, which says how much code it is worth.
enum class Heat : uint8_t { kCold, kWarm, kHot };

Strategy choose_strategy(const Nest& nest, const Target& target, Heat heat);

// Nothing if scalars are cheapest.
std::optional<size_t> choose_vector_axis(const Nest& nest, const Target& target);

}  // namespace pronghorn::loops
