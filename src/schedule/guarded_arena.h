#pragma once

#include <cstdint>
#include <vector>

#include "schedule/arena.h"

namespace pronghorn::schedule {

// For PRONGHORN_GUARD: moves each buffer of the arena to pages of its own, and returns the offsets
// of the pages between them. Buffers that took turns at one place still do, if they fill as many
// pages, so that a mistaken lifetime still shows.
std::vector<int64_t> spread_between_guards(Arena& arena, const Procedure& procedure,
                                           const std::vector<bool>& wanted);

}  // namespace pronghorn::schedule
