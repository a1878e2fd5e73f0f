#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace pronghorn {

// The unused ranges of an address space. Neighbours join, and requests get the best fit.
class FreeList {
 public:
  void give(int64_t start, int64_t size);
  std::optional<int64_t> take(int64_t size);
  // The size of the range that ends at `end`, or 0.
  int64_t size_ending_at(int64_t end) const;

 private:
  void remove(int64_t start, int64_t size);

  std::map<int64_t, int64_t> sizes_;  // by start
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

}  // namespace pronghorn
