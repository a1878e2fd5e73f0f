#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "base/dtype.h"
#include "base/target.h"
#include "runtime/routine_spec.h"

// Every order is turned into that of unsigned integers. An element's *code* is such an integer, and
// an *item* is a u32 or u64 that holds a code, or the leading bits of one above a position.
namespace pronghorn::runtime::sort {

struct CodeRange {
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;

  void include(CodeRange other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
};

// item = (code - least) >> dropped_bits << position_bits | position
struct Packing {
  uint64_t least = 0;
  int dropped_bits = 0;
  int position_bits = 0;
};

// Some elements of a row: consecutive ones, or those whose positions the items already hold.
template <typename Item>
struct Selection {
  static constexpr int64_t kHeld = -1;

  Selection part(int64_t begin, int64_t end) const {
    return {items.subspan(begin, end - begin), first == kHeld ? kHeld : first + begin};
  }

  std::span<Item> items;
  int64_t first = kHeld;
};

// The passes over one operand's elements, in one order.
template <typename Item>
class Key {
 public:
  virtual ~Key() = default;

  virtual CodeRange range(const void* row, Selection<Item> selection, int position_bits) const = 0;
  virtual void pack(const void* row, Selection<Item> selection, Packing packing) const = 0;

  // The rest need items as wide as the elements.

  // Returns whether decoding would lose anything: the sign of a zero, or the bits of a NaN.
  virtual bool encode(const void* elements, std::span<Item> codes) const = 0;
  virtual void decode(std::span<const Item> codes, void* elements) const = 0;
  // Writes the row's zeros and NaNs, in their order, over the decoded ones.
  virtual void restore(const void* row, std::span<const Item> sorted, void* decoded) const = 0;

  // minima[i] is the least code at positions equal to i modulo the number of minima.
  virtual void find_minima(const void* row, int64_t length, std::span<Item> minima) const = 0;
  // Lists, in order, the positions with codes below `bound` and the first `ties` that equal it.
  virtual int64_t select(const void* row, int64_t length, Item bound, int64_t ties,
                         Item* positions) const = 0;
};

template <Isa kIsa, typename Item>
struct Kernels {
  static std::unique_ptr<Key<Item>> make_key(DType dtype, SortSpec::Key order);

  // Counts the items below each, which is quadratic but has no branches to mispredict.
  static constexpr int64_t kLongestRanked = 256;
  static void sort_by_rank(std::span<Item> items);
};

}  // namespace pronghorn::runtime::sort
