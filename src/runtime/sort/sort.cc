#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/dispatch.h"
#include "runtime/routine.h"
#include "runtime/scratch.h"
#include "runtime/sort/items.h"
#include "runtime/sort/permutation.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace sort {
namespace {

// Sorting takes at least 2 ns an element, so this is over 4 us of work.
constexpr int64_t kSortedPerThread = 2048;
constexpr int64_t kElementsAtOnce = 512;
// u32 items sort twice as fast as u64 (4.3 and 9.2 ns each, in rows of 1024). Beside a position in
// a row this long they keep 21 bits of a key, which leaves few ties.
constexpr int64_t kLongestInNarrowItems = 2048;

// The rows of some operands of one shape, and the way to share them between threads.
class RowRoutine : public Routine {
 public:
  explicit RowRoutine(const ArrayType& operand)
      : length_(operand.shape.back()), rows_(length_ == 0 ? 0 : operand.size() / length_) {}

  void run(Context& /*context*/, void* const* buffers) const final {
    if (rows_ == 0) return;
    const bool shares_each_row = splits_rows() && rows_ < available_threads();
    parallel_for(
        rows_, shares_each_row ? rows_ : kSortedPerThread / length_,
        [&](int64_t begin, int64_t end, int /*worker*/) { run_rows(buffers, begin, end); });
  }

 protected:
  virtual void run_rows(void* const* buffers, int64_t begin, int64_t end) const = 0;
  virtual bool splits_rows() const { return length_ >= 2 * kItemsPerThread; }

  // Short rows go through each pass together.
  int64_t rows_at_once() const {
    return std::max<int64_t>(kElementsAtOnce / std::max<int64_t>(length_, 1), 1);
  }

  static std::byte* at(void* buffer, int64_t index, int bytes) {
    return static_cast<std::byte*>(buffer) + index * bytes;
  }

  const int64_t length_;
  const int64_t rows_;
};

// Sorts one operand by itself, for which its codes are enough.
template <typename Item>
class ValueSort final : public RowRoutine {
 public:
  ValueSort(const SortSpec& spec, RoutineTypes types)
      : RowRoutine(types.operands[0]),
        key_(for_host([](auto isa) { return &Kernels<isa, Item>::make_key; })(
            types.operands[0].dtype, spec.keys[0])),
        result_(types.operands.size()),
        bytes_(byte_width(types.operands[0].dtype)) {}

 private:
  void run_rows(void* const* buffers, int64_t begin, int64_t end) const override {
    const Key<Item>& key = *key_;
    const int64_t batch = rows_at_once() * length_;
    const Scratch scratch(batch * sizeof(Item));
    for (int64_t start = begin * length_; start < end * length_; start += batch) {
      const std::span codes(scratch.as<Item>(), std::min(batch, end * length_ - start));
      const auto source = [&](int64_t i) { return at(buffers[0], start + i, bytes_); };
      const auto result = [&](int64_t i) { return at(buffers[result_], start + i, bytes_); };
      std::atomic<bool> is_lossy = false;
      run_pass(std::ssize(codes), [&](int64_t first, int64_t last) {
        if (key.encode(source(first), codes.subspan(first, last - first))) is_lossy = true;
      });
      for (size_t i = 0; i < codes.size(); i += length_) sort_items(codes.subspan(i, length_));
      run_pass(std::ssize(codes), [&](int64_t first, int64_t last) {
        key.decode(codes.subspan(first, last - first), result(first));
      });
      if (!is_lossy) continue;
      for (size_t i = 0; i < codes.size(); i += length_) {
        key.restore(source(i), codes.subspan(i, length_), result(i));
      }
    }
  }

  std::unique_ptr<Key<Item>> key_;
  size_t result_;
  int bytes_;
};

// Gives the first elements of each row in sorted order: all of them, or the top k.
template <typename Item>
class PermutingSort final : public RowRoutine {
 public:
  PermutingSort(const SortSpec& spec, RoutineTypes types)
      : RowRoutine(types.operands[0]),
        permuter_(spec.keys, types.operands, rows_at_once()),
        outputs_(spec.outputs),
        first_result_(types.operands.size()),
        kept_(types.results[0].shape.back()),
        groups_(round_up(2 * kept_, 32)) {
    for (const ArrayType& result : types.results) bytes_.push_back(byte_width(result.dtype));
  }

 private:
  bool filters() const { return 2 * groups_ <= length_; }
  bool splits_rows() const override { return !filters() && RowRoutine::splits_rows(); }

  void run_rows(void* const* buffers, int64_t begin, int64_t end) const override {
    if (kept_ == 0) return;
    const int64_t most = filters() ? 1 : rows_at_once();
    const Scratch scratch(most * length_ * sizeof(Item));
    for (int64_t row = begin; row < end; row += most) {
      const int64_t rows = std::min(most, end - row);
      const std::span items(scratch.as<Item>(), rows * length_);
      permuter_.sort(buffers, row,
                     filters() ? candidates(at(buffers[0], row * length_, bytes_[0]), items)
                               : Selection<Item>{items, 0});
      for (size_t i = 0; i < outputs_.size(); ++i) {
        const void* source = outputs_[i] == SortSpec::kPositions
                                 ? nullptr
                                 : at(buffers[outputs_[i]], row * length_, bytes_[i]);
        permuter_.gather(items.data(), rows, kept_, source, bytes_[i],
                         at(buffers[first_result_ + i], row * kept_, bytes_[i]));
      }
    }
  }

  // A few more than k elements that include the top k: at least k elements are as good as the kth
  // best of the groups' winners, and in a shuffled row about 1.4 k are.
  Selection<Item> candidates(const void* row, std::span<Item> items) const {
    const Key<Item>& key = permuter_.key(0);
    key.find_minima(row, length_, items.first(groups_));
    sort_items(items.first(groups_));
    return {.items = items.first(key.select(row, length_, items[kept_ - 1], kept_, items.data()))};
  }

  Permuter<Item> permuter_;
  Dims outputs_;
  size_t first_result_;
  int64_t kept_;
  int64_t groups_;
  std::vector<int> bytes_;
};

template <template <typename> typename Sort>
std::unique_ptr<Routine> make(bool is_narrow, const SortSpec& spec, RoutineTypes types) {
  if (is_narrow) return std::make_unique<Sort<uint32_t>>(spec, types);
  return std::make_unique<Sort<uint64_t>>(spec, types);
}

}  // namespace
}  // namespace sort

std::unique_ptr<Routine> make_routine(const SortSpec& spec, RoutineTypes types) {
  const int bits = bit_width(types.operands[0].dtype);
  if (spec.keys.size() == 1 && spec.outputs == Dims{0}) {
    return sort::make<sort::ValueSort>(bits <= 32, spec, types);
  }
  const int64_t length = types.operands[0].shape.back();
  const bool fits = bits + std::bit_width<uint64_t>(length) <= 32;
  return sort::make<sort::PermutingSort>(fits || length <= sort::kLongestInNarrowItems, spec,
                                         types);
}

std::unique_ptr<Routine> make_routine(const TopKSpec& /*spec*/, RoutineTypes types) {
  const SortSpec spec{.keys = {{.order = SortSpec::Order::kTotalOrder, .descending = true}},
                      .outputs = {0, SortSpec::kPositions}};
  // Items hold whole codes while candidates are chosen, and then must tell k of them apart.
  const ArrayType& operand = types.operands[0];
  const int64_t pairs = operand.shape.back() * types.results[0].shape.back();
  const bool is_narrow = bit_width(operand.dtype) <= 32 &&
                         pairs <= sort::kLongestInNarrowItems * sort::kLongestInNarrowItems;
  return sort::make<sort::PermutingSort>(is_narrow, spec, types);
}

}  // namespace pronghorn::runtime
