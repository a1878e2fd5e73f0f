#pragma once

#include <cstdint>
#include <span>

#include "runtime/thread_pool.h"

namespace pronghorn::runtime::sort {

// A pass over fewer items than this, about 10 us of work, is not shared between threads.
inline constexpr int64_t kItemsPerThread = 1 << 14;

// Runs pass(begin, end) over [0, count). Short rows skip the pool, as calling it would dominate.
template <typename Pass>
void run_pass(int64_t count, Pass pass) {
  if (count <= kItemsPerThread) return pass(0, count);
  parallel_for(count, kItemsPerThread,
               [&](int64_t begin, int64_t end, int /*worker*/) { pass(begin, end); });
}

// Sorts u32 or u64 in ascending order, on several threads if there are many.
template <typename Item>
void sort_items(std::span<Item> items);

}  // namespace pronghorn::runtime::sort
