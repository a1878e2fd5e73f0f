#include "runtime/sort/items.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "runtime/allocator.h"
#include "runtime/dispatch.h"
#include "runtime/sort/key.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime::sort {
namespace {

// vqsort takes 800 ns however few items it gets, which is what ranking 20 vectors takes (AVX2).
constexpr int64_t kRankedVectors = 20;

// Below one vector, carrying each item down in registers beats the vector kernel's stalls on its
// own narrow stores.
template <typename Item>
void sort_by_insertion(std::span<Item> items) {
  for (size_t last = 1; last < items.size(); ++last) {
    Item carried = items[last];
    for (size_t i = 0; i < last; ++i) {
      const Item item = items[i];
      items[i] = std::min(item, carried);
      carried = std::max(item, carried);
    }
    items[last] = carried;
  }
}

template <typename Item>
void sort_on_this_thread(std::span<Item> items) {
  if (items.size() < 8) return sort_by_insertion(items);
  static const auto sort_by_rank =
      for_host([](auto isa) { return &Kernels<isa, Item>::sort_by_rank; });
  static const int64_t longest_ranked =
      std::min<int64_t>(kRankedVectors * host_target().vector_bytes / sizeof(Item),
                        Kernels<kIsas[0], Item>::kLongestRanked);
  if (std::ssize(items) <= longest_ranked) return sort_by_rank(items);
  thread_local const hwy::Sorter sorter;
  sorter(items.data(), items.size(), hwy::SortAscending());
}

// Merges without branches, from both ends at once, since each end is a chain of dependent loads.
template <typename Item>
void merge(std::span<const Item> first, std::span<const Item> second, Item* out) {
  const Item* a = first.data();
  const Item* b = second.data();
  const Item* a_end = a + first.size();
  const Item* b_end = b + second.size();
  Item* out_end = out + first.size() + second.size();
  while (int64_t steps = std::min(a_end - a, b_end - b) / 2) {
    for (; steps != 0; --steps) {
      const Item a_low = *a;
      const Item b_low = *b;
      const Item a_high = a_end[-1];
      const Item b_high = b_end[-1];
      *out++ = std::min(a_low, b_low);
      *--out_end = std::max(a_high, b_high);
      a += a_low <= b_low;
      b += a_low > b_low;
      a_end -= a_high > b_high;
      b_end -= a_high <= b_high;
    }
  }
  std::merge(a, a_end, b, b_end, out);
}

// How many of the least `count` items of two sorted runs are in the first.
template <typename Item>
size_t taken_from_first(std::span<const Item> first, std::span<const Item> second, size_t count) {
  const auto options =
      first.first(std::min(count, first.size())).subspan(count - std::min(count, second.size()));
  const auto is_taken = [&](const Item& item) {
    return item <= second[count - (&item - first.data()) - 1];
  };
  return std::to_address(std::ranges::partition_point(options, is_taken)) - first.data();
}

// Sorts a power of two of parts, then merges runs in pairs, each thread writing one part's worth.
template <typename Item>
void sort_in_parts(std::span<Item> items, int64_t parts) {
  const auto start = [&](int64_t part) { return items.size() * part / parts; };
  const auto for_each_part = [&](absl::FunctionRef<void(int64_t)> work) {
    parallel_for(parts, 1, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t part = begin; part < end; ++part) work(part);
    });
  };
  const Allocation spare(items.size_bytes());
  Item* from = items.data();
  Item* to = spare.as<Item>();
  if (std::countr_zero<uint64_t>(parts) % 2 == 1) std::swap(from, to);

  for_each_part([&](int64_t part) {
    const std::span run(from + start(part), from + start(part + 1));
    if (from != items.data()) std::copy_n(&items[start(part)], run.size(), run.data());
    sort_on_this_thread(run);
  });
  for (int64_t run = 1; run < parts; run *= 2, std::swap(from, to)) {
    for_each_part([&](int64_t part) {
      const int64_t pair = part & -(2 * run);
      const std::span<const Item> first(from + start(pair), from + start(pair + run));
      const std::span<const Item> second(from + start(pair + run), from + start(pair + 2 * run));
      const size_t begin = start(part) - start(pair);
      const size_t end = start(part + 1) - start(pair);
      const size_t low = taken_from_first(first, second, begin);
      const size_t high = taken_from_first(first, second, end);
      merge(first.first(high).subspan(low), second.first(end - high).subspan(begin - low),
            to + start(part));
    });
  }
}

}  // namespace

template <typename Item>
void sort_items(std::span<Item> items) {
  const int64_t most_parts = std::ssize(items) / kItemsPerThread;
  if (most_parts < 2 || available_threads() == 1) return sort_on_this_thread(items);
  sort_in_parts(items, std::bit_ceil<uint64_t>(std::min<int64_t>(most_parts, available_threads())));
}

template void sort_items(std::span<uint32_t>);
template void sort_items(std::span<uint64_t>);

}  // namespace pronghorn::runtime::sort
