#include "runtime/allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <new>
#include <vector>

#include "base/error.h"
#include "base/fork.h"
#include "base/guard_pages.h"
#include "base/shape.h"
#include "runtime/memory_budget.h"

namespace pronghorn::runtime {
namespace {

constexpr int64_t kHugePage = 2 << 20;
// Blocks up to this size come from the C library, which would map and unmap larger ones itself.
constexpr int64_t kLargestSmall = 128 << 10;
constexpr int64_t kCachedPerSmallClass = 1 << 20;
constexpr int64_t kCachedAtLeast = 64 << 20;
// Successive large blocks start this much further into a page, so that a loop over several arrays
// neither crowds one cache set nor has its loads mistaken for its recent stores. It is an odd
// number of lines, which visits them all.
constexpr int64_t kStagger = 11 * kAlignment;

// Sizes are rounded up to one of four classes per power of two.
struct SizeClass {
  int64_t capacity;
  size_t index;
};

constexpr SizeClass size_class(int64_t bytes) {
  const auto last_line = static_cast<uint64_t>(std::max<int64_t>(bytes - 1, 0) / kAlignment);
  const int shift = std::max(static_cast<int>(std::bit_width(last_line)) - 3, 0);
  const uint64_t step = last_line >> shift;
  return {static_cast<int64_t>((step + 1) << shift) * kAlignment, 4 * size_t(shift) + step};
}

struct LargeBlock {
  std::byte* data;
  int64_t capacity;
};

// The mapping has one page more than `capacity`, for the stagger.
std::byte* map_block(int64_t capacity, int64_t stagger) {
  const int64_t length = capacity + page_bytes();
  const int64_t slack = capacity >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(mapping);
  if (slack != 0) {
    const int64_t before = -reinterpret_cast<intptr_t>(start) & (kHugePage - 1);
    if (before != 0) munmap(start, before);
    start += before;
    munmap(start + length, slack - before);
    madvise(start, length, MADV_HUGEPAGE);
  }
  return start + stagger;
}

void unmap_block(LargeBlock block) {
  munmap(block.data - reinterpret_cast<intptr_t>(block.data) % page_bytes(),
         block.capacity + page_bytes());
}

// Freeing must not fail, so a block that cannot be listed is not kept.
template <typename List>
bool try_to_append(List& list, typename List::value_type block) noexcept try {
  list.push_back(block);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

ProcessMutex cache_mutex;

// Used only under that lock.
class Cache {
 public:
  // Never destroyed, since buffers may outlive static destructors.
  static Cache& instance() {
    static Cache& cache = *new Cache;
    return cache;
  }

  std::byte* take(int64_t bytes) {
    budget_.require_within_limit(bytes, stats_.bytes_in_use);
    const SizeClass size = size_class(bytes);
    std::byte* data = bytes <= kLargestSmall ? reuse_small(size) : reuse_large(size.capacity);
    if (data == nullptr) data = make_block(bytes, size.capacity);
    stats_.bytes_in_use += bytes;
    stats_.peak_bytes_in_use = std::max(stats_.peak_bytes_in_use, stats_.bytes_in_use);
    return data;
  }

  void give_back(std::byte* data, int64_t bytes) noexcept {
    stats_.bytes_in_use -= bytes;
    if (is_guarded_) return unmap_guarded(data, bytes);
    const SizeClass size = size_class(bytes);
    if (bytes > kLargestSmall) {
      if (!try_to_append(large_, {data, size.capacity})) return unmap_block({data, size.capacity});
      stats_.bytes_cached += size.capacity;
      // A program that runs again wants about its peak again.
      shrink_to(std::min(kCachedAtLeast + 2 * stats_.peak_bytes_in_use, budget_.limit() / 8));
    } else if (std::ssize(small_[size.index]) * size.capacity < kCachedPerSmallClass &&
               try_to_append(small_[size.index], data)) {
      stats_.bytes_cached += size.capacity;
    } else {
      std::free(data);
    }
  }

  void require_room(int64_t bytes) {
    budget_.require_within_limit(bytes, stats_.bytes_in_use);
    if (bytes > stats_.bytes_cached) budget_.require_available(bytes, stats_.bytes_cached);
  }

  const MemoryStats& stats() const { return stats_; }

 private:
  std::byte* reuse_small(SizeClass size) {
    std::vector<std::byte*>& blocks = small_[size.index];
    if (blocks.empty()) return nullptr;
    std::byte* data = blocks.back();
    blocks.pop_back();
    stats_.bytes_cached -= size.capacity;
    return data;
  }

  std::byte* reuse_large(int64_t capacity) {
    const auto newest = std::find_if(large_.rbegin(), large_.rend(),
                                     [&](LargeBlock block) { return block.capacity == capacity; });
    if (newest == large_.rend()) return nullptr;
    std::byte* data = newest->data;
    large_.erase(std::next(newest).base());
    stats_.bytes_cached -= capacity;
    return data;
  }

  std::byte* make_block(int64_t bytes, int64_t capacity) {
    shrink_to(budget_.limit() / 2 - stats_.bytes_in_use - capacity);
    if (!budget_.admits_growth(bytes)) {
      shrink_to(0);
      budget_.require_available(bytes, 0);
    }
    std::byte* data = ask_system(bytes, capacity);
    if (data == nullptr) {
      shrink_to(0);  // an address-space limit counts cached blocks too
      data = ask_system(bytes, capacity);
    }
    if (data == nullptr) refuse_memory(bytes, "the operating system refused it");
    return data;
  }

  std::byte* ask_system(int64_t bytes, int64_t capacity) {
    if (is_guarded_) return map_guarded(bytes);
    if (bytes <= kLargestSmall) {
      return static_cast<std::byte*>(std::aligned_alloc(kAlignment, capacity));
    }
    stagger_ = (stagger_ + kStagger) % page_bytes();
    return map_block(capacity, stagger_);
  }

  void shrink_to(int64_t bytes) {
    for (; stats_.bytes_cached > bytes && !large_.empty(); large_.pop_front()) {
      unmap_block(large_.front());
      stats_.bytes_cached -= large_.front().capacity;
    }
  }

  MemoryBudget budget_;
  const bool is_guarded_ = guarded_edge().has_value();
  MemoryStats stats_{};
  std::array<std::vector<std::byte*>, size_class(kLargestSmall).index + 1> small_;
  std::deque<LargeBlock> large_;  // oldest first
  int64_t stagger_ = 0;
};

}  // namespace

Allocation::Allocation(int64_t bytes) : size_(bytes) {
  PRONGHORN_CHECK(bytes >= 0);
  const std::scoped_lock lock(cache_mutex);
  data_ = Cache::instance().take(bytes);
}

Allocation::~Allocation() {
  if (data_ == nullptr) return;
  const std::scoped_lock lock(cache_mutex);
  Cache::instance().give_back(data_, size_);
}

void require_room(int64_t bytes) {
  if (bytes < MemoryBudget::kStep) return;
  const std::scoped_lock lock(cache_mutex);
  Cache::instance().require_room(bytes);
}

MemoryStats memory_stats() {
  const std::scoped_lock lock(cache_mutex);
  return Cache::instance().stats();
}

}  // namespace pronghorn::runtime
