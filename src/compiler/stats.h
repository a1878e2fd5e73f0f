#pragma once

#include <cstdint>

namespace pronghorn {

// Work is counted as XLA counts it: a loop's body once, and the costliest branch.
struct ProgramStats {
  double flops = 0;
  double transcendentals = 0;
  double bytes_accessed = 0;
  int64_t arena_bytes = 0;
  int64_t constant_bytes = 0;
  int64_t code_bytes = 0;
};

}  // namespace pronghorn
