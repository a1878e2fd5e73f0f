#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.h"
#include "base/source_location.h"

namespace pronghorn::runtime {

// What each part of a program does and which of the user's lines it came from. Running needs none
// of it: it is for traces, profiles and errors.
struct SourceMap {
  static constexpr uint32_t kNone = ~uint32_t{0};

  // A value that a step leaves in memory.
  struct Stored {
    ArrayType type;
    uint32_t location = 0;
    std::string_view reason;  // why it is not fused into its readers: a literal, and not archived
  };

  // A nest, a routine, a loop, or a function that holds several of those.
  struct Step {
    std::string label;
    uint32_t location = 0;
    uint32_t function = kNone;  // the generated function that the runtime calls for it

    // Of one run of it, leaving out the steps inside it.
    double flops = 0;
    double bytes = 0;
    double cycles = 0;  // an estimate
    std::vector<Stored> stored;
    std::vector<uint32_t> fused_locations;  // of all the operations of a nest

    // It runs `times` times for each call that the runtime makes of the step `counter`, which may
    // be itself. That is 0 if it depends on the data.
    uint32_t counter = 0;
    int64_t times = 0;
    // It waits for other devices, and may go on on another thread.
    bool pauses = false;
    // If it runs tiles: how many of the steps that follow it are their body.
    uint32_t steps_in_tiles = 0;
  };

  // A function's machine code, from the end of the previous stretch to the offset `end`.
  struct Stretch {
    uint32_t end;
    uint32_t step;
    uint32_t location;
  };

  // As in `1000:exp,add train.py:12`, on one line.
  std::string name_of(const Step& step) const;

  std::string name;
  std::vector<SourceLocation> locations = {{}};
  std::vector<Step> steps;
  std::vector<std::vector<Stretch>> stretches;  // by function, if the observer wanted them
};

}  // namespace pronghorn::runtime
