#include "schedule/arena.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/free_list.h"
#include "runtime/allocator.h"

namespace pronghorn::schedule {
namespace {

// Far past any machine, and short of overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 60;

struct Lifetime {
  int64_t first = -1;
  int64_t last = -1;
};

class LifetimeFinder {
 public:
  explicit LifetimeFinder(const Procedure& procedure) : lifetimes_(procedure.buffers.size()) {
    visit(procedure.body);
  }
  const std::vector<Lifetime>& lifetimes() const { return lifetimes_; }

 private:
  struct OpenLoop {
    int64_t start;
    std::vector<BufferId> kept;  // made before the loop and used in it, so needed on every trip
  };

  void use(const Step& step) {
    ++now_;
    for (const Address& at : step.arrays) {
      Lifetime& lifetime = lifetimes_[at.buffer];
      if (lifetime.first < 0) lifetime.first = now_;
      lifetime.last = now_;
      const auto loop = std::ranges::upper_bound(loops_, lifetime.first, {}, &OpenLoop::start);
      if (loop != loops_.end()) loop->kept.push_back(at.buffer);
    }
  }

  void visit(const Block& block) {
    for (const Step& step : block) {
      const auto* repeat = std::get_if<Repeat>(&step.action);
      use(step);
      if (repeat == nullptr) {
        for (const Block* branch : blocks_of(step)) visit(*branch);
        continue;
      }
      loops_.push_back({++now_, {}});
      visit(repeat->condition);
      use(step);
      visit(repeat->body);
      for (BufferId buffer : loops_.back().kept) lifetimes_[buffer].last = now_;
      loops_.pop_back();
    }
  }

  std::vector<Lifetime> lifetimes_;
  std::vector<OpenLoop> loops_;
  int64_t now_ = 0;
};

// Large buffers get a few more cache lines, so that equal ones do not fall in the same cache sets.
int64_t padded(int64_t bytes) {
  const int64_t stagger = bytes >= 2048 ? 3 * runtime::kAlignment : 0;
  return round_up(std::max<int64_t>(bytes, 1), runtime::kAlignment) + stagger;
}

}  // namespace

Arena plan_arena(const Procedure& procedure, const std::vector<bool>& wanted) {
  struct Event {
    int64_t time;
    bool ends;
    int64_t bytes;
    BufferId buffer;
  };
  const LifetimeFinder finder(procedure);
  std::vector<Event> events;
  for (BufferId buffer = 0; buffer < wanted.size(); ++buffer) {
    const auto [first, last] = finder.lifetimes()[buffer];
    if (!wanted[buffer] || first < 0) continue;
    const int64_t bytes = padded(procedure.buffers[buffer].bytes);
    events.push_back({first, false, bytes, buffer});
    events.push_back({last, true, bytes, buffer});
  }
  std::ranges::stable_sort(events, {},
                           [](const Event& e) { return std::tuple(e.time, e.ends, -e.bytes); });
  Arena arena{std::vector<int64_t>(wanted.size())};
  FreeList free;
  for (const Event& event : events) {
    if (event.ends) {
      free.give(arena.offsets[event.buffer], event.bytes);
      continue;
    }
    std::optional<int64_t> offset = free.take(event.bytes);
    if (!offset) {
      const int64_t growth = event.bytes - free.size_ending_at(arena.bytes);
      if (growth > kMaxBytes - arena.bytes) {
        fail(Code::kResourceExhausted, "the program needs more than {} bytes of memory at once",
             kMaxBytes);
      }
      free.give(std::exchange(arena.bytes, arena.bytes + growth), growth);
      offset = free.take(event.bytes);
    }
    arena.offsets[event.buffer] = *offset;
  }
  return arena;
}

}  // namespace pronghorn::schedule
