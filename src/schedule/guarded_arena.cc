#include "schedule/guarded_arena.h"

#include <utility>

#include "base/guard_pages.h"
#include "base/hash_map.h"

namespace pronghorn::schedule {

std::vector<int64_t> spread_between_guards(Arena& arena, const Procedure& procedure,
                                           const std::vector<bool>& wanted) {
  std::vector<int64_t> guards;
  HashMap<std::pair<int64_t, int64_t>, int64_t> starts;  // by old offset and length
  arena.bytes = 0;
  for (BufferId buffer = 0; buffer < wanted.size(); ++buffer) {
    if (!wanted[buffer]) continue;
    const int64_t bytes = procedure.buffers[buffer].bytes;
    const int64_t length = round_up(bytes, page_bytes());
    const auto [start, is_new] = starts.try_emplace({arena.offsets[buffer], length}, arena.bytes);
    if (is_new) {
      guards.push_back(arena.bytes + length);
      arena.bytes += length + page_bytes();
    }
    arena.offsets[buffer] = start->second + guarded_offset(bytes);
  }
  return guards;
}

}  // namespace pronghorn::schedule
