#include "runtime/sort/permutation.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

#include "runtime/dispatch.h"
#include "runtime/sort/items.h"

namespace pronghorn::runtime::sort {

template <typename Item>
Permuter<Item>::Permuter(std::span<const SortSpec::Key> keys, std::span<const ArrayType> operands,
                         int64_t rows_at_once)
    : length_(operands[0].shape.back()),
      position_bits_(std::bit_width<uint64_t>(std::max<int64_t>(rows_at_once * length_ - 1, 0))) {
  const auto make_key = for_host([](auto isa) { return &Kernels<isa, Item>::make_key; });
  for (size_t i = 0; i < keys.size(); ++i) {
    keys_.push_back(make_key(operands[i].dtype, keys[i]));
    row_bytes_.push_back(length_ * byte_width(operands[i].dtype));
  }
}

template <typename Item>
void Permuter<Item>::sort(void* const* operands, int64_t row, Selection<Item> selection) const {
  sort_from(0, {operands, row}, selection);
}

template <typename Item>
void Permuter<Item>::sort_from(size_t key, Row row, Selection<Item> selection) const {
  const void* elements = static_cast<std::byte*>(row.operands[key]) + row.index * row_bytes_[key];
  const int64_t count = std::ssize(selection.items);

  // Only the bits in which the codes differ need a place in the items.
  CodeRange range;
  std::mutex mutex;
  run_pass(count, [&](int64_t begin, int64_t end) {
    const CodeRange part = keys_[key]->range(elements, selection.part(begin, end), position_bits_);
    std::unique_lock lock(mutex, std::defer_lock);
    if (end - begin != count) lock.lock();
    range.include(part);
  });
  const int bits = std::bit_width(range.most - range.least);
  const int room = 8 * sizeof(Item) - position_bits_;
  const Packing packing{range.least, std::max(bits - room, 0), position_bits_};
  run_pass(count, [&](int64_t begin, int64_t end) {
    keys_[key]->pack(elements, selection.part(begin, end), packing);
  });

  const size_t next = packing.dropped_bits != 0 ? key : key + 1;
  for (int64_t start = 0; start < count; start += length_) {
    const std::span items = selection.items.subspan(start, std::min(length_, count - start));
    // A selection comes in the order of its positions, which is how equal codes stay.
    if (bits != 0) sort_items(items);
    if (next != keys_.size()) sort_ties(next, row, items);
  }
}

template <typename Item>
void Permuter<Item>::sort_ties(size_t key, Row row, std::span<Item> items) const {
  const auto tie = [limit = Item{1} << position_bits_](Item a, Item b) { return (a ^ b) < limit; };
  const auto end_of_run = [&](Item* member, Item* end) {
    return std::find_if_not(member, end, [&](Item item) { return tie(item, *member); });
  };
  const auto sort_runs = [&](Item* next, Item* end) {
    while ((next = std::adjacent_find(next, end, tie)) != end) {
      Item* const run = std::exchange(next, end_of_run(next, end));
      sort_from(key, row, {.items = {run, next}});
    }
  };

  Item* const end = items.data() + items.size();
  if (std::ssize(items) <= kItemsPerThread) return sort_runs(items.data(), end);
  // Sorting a run rewrites its items, so the parts are cut between runs beforehand.
  std::vector<Item*> cuts = {items.data()};
  while (cuts.back() != end) {
    cuts.push_back(end_of_run(cuts.back() + std::min(kItemsPerThread, end - cuts.back()) - 1, end));
  }
  parallel_for(std::ssize(cuts) - 1, 1, [&](int64_t first, int64_t last, int /*worker*/) {
    sort_runs(cuts[first], cuts[last]);
  });
}

template <typename Item>
template <typename Element>
void Permuter<Item>::gather_as(const Item* items, int64_t rows, int64_t kept, const void* source,
                               void* destination) const {
  const Item mask = (Item{1} << position_bits_) - 1;
  const auto* elements = static_cast<const Element*>(source);
  auto* out = static_cast<Element*>(destination);
  for (int64_t start = 0; start < rows * length_; start += length_, out += kept) {
    run_pass(kept, [=](int64_t begin, int64_t end) {
      if (elements == nullptr) {
        for (int64_t i = begin; i < end; ++i) out[i] = (items[start + i] & mask) - start;
      } else {
        for (int64_t i = begin; i < end; ++i) out[i] = elements[items[start + i] & mask];
      }
    });
  }
}

template <typename Item>
void Permuter<Item>::gather(const Item* items, int64_t rows, int64_t kept, const void* source,
                            int bytes, void* destination) const {
  switch (bytes) {
    case 1: return gather_as<uint8_t>(items, rows, kept, source, destination);
    case 2: return gather_as<uint16_t>(items, rows, kept, source, destination);
    case 4: return gather_as<uint32_t>(items, rows, kept, source, destination);
    default: return gather_as<uint64_t>(items, rows, kept, source, destination);
  }
}

template class Permuter<uint32_t>;
template class Permuter<uint64_t>;

}  // namespace pronghorn::runtime::sort
