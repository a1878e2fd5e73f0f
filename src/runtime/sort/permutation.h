#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/shape.h"
#include "runtime/routine_spec.h"
#include "runtime/sort/key.h"

namespace pronghorn::runtime::sort {

// Finds the stable order of a row. It sorts items made of as many leading bits of the first key as
// fit above a position, and then sorts each run of ties by the bits and keys that remain.
template <typename Item>
class Permuter {
 public:
  // `operands` starts with the keys.
  Permuter(std::span<const SortSpec::Key> keys, std::span<const ArrayType> operands);

  const Key<Item>& key(size_t index) const { return *keys_[index]; }

  // Leaves the selection's items in the order of their elements in row `row` of the keys.
  void sort(void* const* operands, int64_t row, Selection<Item> selection) const;

  // Copies the elements of `source` that the items name to `destination`, in order; or with no
  // source, writes their positions as integers of that many bytes.
  void gather(std::span<const Item> items, const void* source, int bytes, void* destination) const;

 private:
  struct Row {
    void* const* operands;
    int64_t index;
  };

  void sort_from(size_t key, Row row, Selection<Item> selection) const;
  void sort_ties(size_t key, Row row, std::span<Item> items) const;

  std::vector<std::unique_ptr<Key<Item>>> keys_;
  Dims row_bytes_;
  int position_bits_;
};

}  // namespace pronghorn::runtime::sort
