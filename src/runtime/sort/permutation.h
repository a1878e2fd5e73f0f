#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/shape.h"
#include "runtime/routine_spec.h"
#include "runtime/sort/key.h"

namespace pronghorn::runtime::sort {

// Finds the stable order of rows. It sorts items made of as many leading bits of the first key as
// fit above a position, and then sorts each run of ties by the bits and keys that remain.
template <typename Item>
class Permuter {
 public:
  // `operands` starts with the keys. Positions count through up to `rows_at_once` rows, so that
  // short rows can share each pass.
  Permuter(std::span<const SortSpec::Key> keys, std::span<const ArrayType> operands,
           int64_t rows_at_once);

  const Key<Item>& key(size_t index) const { return *keys_[index]; }

  // Puts in order a selection from row `row` of the keys, or whole rows from there on.
  void sort(void* const* operands, int64_t row, Selection<Item> selection) const;

  // For the first `kept` items of each row, copies the elements of `source` that they name; or with
  // no source, writes their positions in the row as integers of that many bytes.
  void gather(const Item* items, int64_t rows, int64_t kept, const void* source, int bytes,
              void* destination) const;

 private:
  struct Row {
    void* const* operands;
    int64_t index;
  };

  void sort_from(size_t key, Row row, Selection<Item> selection) const;
  void sort_ties(size_t key, Row row, std::span<Item> items) const;
  template <typename Element>
  void gather_as(const Item* items, int64_t rows, int64_t kept, const void* source,
                 void* destination) const;

  std::vector<std::unique_ptr<Key<Item>>> keys_;
  Dims row_bytes_;
  int64_t length_;
  int position_bits_;
};

}  // namespace pronghorn::runtime::sort
