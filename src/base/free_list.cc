#include "base/free_list.h"

namespace pronghorn {

void FreeList::remove(int64_t start, int64_t size) {
  by_size_.erase({size, start});
  sizes_.erase(start);
}

int64_t FreeList::size_ending_at(int64_t end) const {
  const auto next = sizes_.lower_bound(end);
  if (next == sizes_.begin()) return 0;
  const auto [start, size] = *std::prev(next);
  return start + size == end ? size : 0;
}

void FreeList::give(int64_t start, int64_t size) {
  int64_t end = start + size;
  if (const auto next = sizes_.find(end); next != sizes_.end()) {
    end += next->second;
    remove(next->first, next->second);
  }
  if (const int64_t before = size_ending_at(start); before > 0) {
    start -= before;
    remove(start, before);
  }
  sizes_[start] = end - start;
  by_size_.emplace(end - start, start);
}

std::optional<int64_t> FreeList::take(int64_t size) {
  const auto fit = by_size_.lower_bound({size, 0});
  if (fit == by_size_.end()) return std::nullopt;
  const auto [available, start] = *fit;
  remove(start, available);
  if (available > size) give(start + size, available - size);
  return start;
}

}  // namespace pronghorn
