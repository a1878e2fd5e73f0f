#pragma once

#include <cstdint>
#include <vector>

#include "schedule/plan.h"

namespace pronghorn::schedule {

struct Arena {
  std::vector<int64_t> offsets;  // by buffer
  int64_t bytes = 0;
};

// Lays out the buffers that `wanted` marks, so that those which are live together do not overlap.
Arena plan_arena(const Procedure& procedure, const std::vector<bool>& wanted);

}  // namespace pronghorn::schedule
