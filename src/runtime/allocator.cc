#include "runtime/allocator.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/guard_pages.h"
#include "base/shape.h"
#include "runtime/machine.h"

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
  const int64_t length = capacity + kPageBytes;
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
  munmap(block.data - reinterpret_cast<intptr_t>(block.data) % kPageBytes,
         block.capacity + kPageBytes);
}

class Cache {
 public:
  // Never destroyed, since buffers may outlive static destructors.
  static Cache& instance() {
    static Cache& cache = *new Cache;
    return cache;
  }

  std::byte* take(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::byte* data = nullptr;
    if (bytes <= memory_ - stats_.bytes_in_use) {
      const SizeClass size = size_class(bytes);
      if (is_guarded_) {
        data = map_guarded(bytes);
      } else {
        data = bytes <= kLargestSmall ? take_small(size) : take_large(size.capacity);
      }
    }
    if (data == nullptr) {
      fail(Code::kResourceExhausted,
           "Out of memory allocating {} bytes: {} are in use, of this machine's {}", bytes,
           stats_.bytes_in_use, memory_);
    }
    stats_.bytes_in_use += bytes;
    stats_.peak_bytes_in_use = std::max(stats_.peak_bytes_in_use, stats_.bytes_in_use);
    return data;
  }

  void give_back(std::byte* data, int64_t bytes) {
    const SizeClass size = size_class(bytes);
    const std::scoped_lock lock(mutex_);
    stats_.bytes_in_use -= bytes;
    if (is_guarded_) {
      unmap_guarded(data, bytes);
    } else if (bytes > kLargestSmall) {
      large_.push_back({data, size.capacity});
      stats_.bytes_cached += size.capacity;
      // A program that runs again wants about its peak again.
      shrink_to(std::min(kCachedAtLeast + 2 * stats_.peak_bytes_in_use, memory_ / 8));
    } else if (std::ssize(small_[size.index]) * size.capacity < kCachedPerSmallClass) {
      small_[size.index].push_back(data);
      stats_.bytes_cached += size.capacity;
    } else {
      std::free(data);
    }
  }

  MemoryStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

 private:
  Cache() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::byte* take_small(SizeClass size) {
    std::vector<std::byte*>& blocks = small_[size.index];
    if (blocks.empty()) {
      return static_cast<std::byte*>(std::aligned_alloc(kAlignment, size.capacity));
    }
    std::byte* data = blocks.back();
    blocks.pop_back();
    stats_.bytes_cached -= size.capacity;
    return data;
  }

  std::byte* take_large(int64_t capacity) {
    const auto newest = std::find_if(large_.rbegin(), large_.rend(),
                                     [&](LargeBlock block) { return block.capacity == capacity; });
    if (newest != large_.rend()) {
      std::byte* data = newest->data;
      large_.erase(std::next(newest).base());
      stats_.bytes_cached -= capacity;
      return data;
    }
    shrink_to(memory_ / 2 - stats_.bytes_in_use - capacity);
    stagger_ = (stagger_ + kStagger) % kPageBytes;
    if (std::byte* data = map_block(capacity, stagger_)) return data;
    shrink_to(0);  // an address-space limit counts cached blocks too
    return map_block(capacity, stagger_);
  }

  void shrink_to(int64_t bytes) {
    for (; stats_.bytes_cached > bytes && !large_.empty(); large_.pop_front()) {
      unmap_block(large_.front());
      stats_.bytes_cached -= large_.front().capacity;
    }
  }

  const int64_t memory_ = usable_memory();
  const bool is_guarded_ = guarded_edge().has_value();
  std::mutex mutex_;
  MemoryStats stats_{};
  std::array<std::vector<std::byte*>, size_class(kLargestSmall).index + 1> small_;
  std::deque<LargeBlock> large_;  // oldest first
  int64_t stagger_ = 0;
};

}  // namespace

Allocation::Allocation(int64_t bytes) : size_(bytes) {
  PRONGHORN_CHECK(bytes >= 0);
  data_ = Cache::instance().take(bytes);
}

Allocation::~Allocation() {
  if (data_ != nullptr) Cache::instance().give_back(data_, size_);
}

MemoryStats memory_stats() { return Cache::instance().stats(); }

}  // namespace pronghorn::runtime
