#include "runtime/sort/key.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "runtime/simd.h"

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::sort {
namespace {

using namespace simd;

// Turns the bits of an element into its code and back, without branches, so that loops vectorise.
template <typename Bits>
class Codec {
 public:
  Codec(DType dtype, SortSpec::Key order) {
    const Bits sign = Bits{1} << (bit_width(dtype) - 1);
    if (is_signed(dtype) || is_float(dtype)) flip_ = sign;
    if (order.descending) flip_ ^= sign | (sign - 1);
    if (!is_float(dtype)) return;
    PRONGHORN_CHECK(bit_width(dtype) >= 16);
    flip_if_negative_ = kMagnitude;
    if (order.order == SortSpec::Order::kTotalOrder) return;
    const int mantissa_bits = info(dtype).mantissa_bits;
    kept_of_zero_ = 0;
    infinity_ = kMagnitude >> mantissa_bits << mantissa_bits;
    nan_ = infinity_ | Bits{1} << (mantissa_bits - 1);
  }

  Bits nan() const { return nan_; }

  // One zero and one NaN, if the order makes no difference between them.
  Bits canonical(Bits x) const {
    const Bits magnitude = x & kMagnitude;
    return magnitude > infinity_ ? nan_ : magnitude == 0 ? x & kept_of_zero_ : x;
  }
  Bits encode(Bits x) const { return unfold(canonical(x)) ^ flip_; }
  Bits decode(Bits code) const { return unfold(code ^ flip_); }

 private:
  static constexpr Bits kMagnitude = std::numeric_limits<Bits>::max() >> 1;

  // Between sign and magnitude, and two's complement.
  Bits unfold(Bits x) const { return x > kMagnitude ? x ^ flip_if_negative_ : x; }

  Bits flip_ = 0;
  Bits flip_if_negative_ = 0;
  Bits kept_of_zero_ = std::numeric_limits<Bits>::max();
  Bits infinity_ = kMagnitude;
  Bits nan_ = 0;
};

// Each pass copies the codec, which tells the compiler that stores do not change it.
template <typename Item, typename Bits>
class TypedKey final : public Key<Item> {
 public:
  TypedKey(DType dtype, SortSpec::Key order) : codec_(dtype, order) {}

  CodeRange range(const void* row, Selection<Item> selection, int position_bits) const override {
    Bits least = std::numeric_limits<Bits>::max();
    Bits most = 0;
    visit(row, selection, position_bits, [&](Item& /*item*/, Bits code, Item /*position*/) {
      least = code < least ? code : least;
      most = code > most ? code : most;
    });
    return {least, most};
  }

  void pack(const void* row, Selection<Item> selection, Packing packing) const override {
    visit(row, selection, packing.position_bits, [packing](Item& item, Bits code, Item position) {
      const Bits above_least = code - static_cast<Bits>(packing.least);
      item = static_cast<Item>(above_least >> packing.dropped_bits) << packing.position_bits |
             position;
    });
  }

  bool encode(const void* elements, std::span<Item> codes) const override {
    const Codec<Bits> codec = codec_;
    Bits lost = 0;
    for (size_t i = 0; i < codes.size(); ++i) {
      const Bits x = bits(elements)[i];
      codes[i] = codec.encode(x);
      lost |= x ^ codec.canonical(x);
    }
    return lost != 0;
  }

  void decode(std::span<const Item> codes, void* elements) const override {
    const Codec<Bits> codec = codec_;
    for (size_t i = 0; i < codes.size(); ++i)
      static_cast<Bits*>(elements)[i] = codec.decode(codes[i]);
  }

  void restore(const void* row, std::span<const Item> sorted, void* decoded) const override {
    const Codec<Bits> codec = codec_;
    const auto first = [&](Bits x) {
      const auto found = std::lower_bound(sorted.begin(), sorted.end(), codec.encode(x));
      return static_cast<Bits*>(decoded) + (found - sorted.begin());
    };
    Bits* zeros = first(0);
    Bits* nans = first(codec.nan());
    for (const Bits x : std::span(bits(row), sorted.size())) {
      if (codec.canonical(x) == 0) *zeros++ = x;
      if (codec.canonical(x) == codec.nan()) *nans++ = x;
    }
  }

  void find_minima(const void* row, int64_t length, std::span<Item> minima) const override {
    const Codec<Bits> codec = codec_;
    std::fill(minima.begin(), minima.end(), std::numeric_limits<Item>::max());
    for (int64_t start = 0; start < length; start += std::ssize(minima)) {
      const int64_t count = std::min(std::ssize(minima), length - start);
      for (int64_t i = 0; i < count; ++i) {
        const Item code = codec.encode(bits(row)[start + i]);
        minima[i] = code < minima[i] ? code : minima[i];
      }
    }
  }

  int64_t select(const void* row, int64_t length, Item bound, int64_t ties,
                 Item* positions) const override {
    constexpr int kBlock = 32;
    const Codec<Bits> codec = codec_;
    int64_t count = 0;
    const auto consider = [&](int64_t position) {
      const Item code = codec.encode(bits(row)[position]);
      if (code < bound || (code == bound && ties-- > 0)) positions[count++] = position;
    };
    int64_t start = 0;
    for (; start + kBlock <= length; start += kBlock) {
      uint32_t hits = 0;
      for (int i = 0; i < kBlock; ++i) {
        hits |= static_cast<uint32_t>(codec.encode(bits(row)[start + i]) <= bound) << i;
      }
      for (; hits != 0; hits &= hits - 1) consider(start + __builtin_ctz(hits));
    }
    for (; start < length; ++start) consider(start);
    return count;
  }

 private:
  static const Bits* bits(const void* elements) { return static_cast<const Bits*>(elements); }

  template <typename Visitor>
  void visit(const void* row, Selection<Item> selection, int position_bits, Visitor visitor) const {
    const Codec<Bits> codec = codec_;
    const auto [items, first] = selection;
    if (first == Selection<Item>::kHeld) {
      const Item mask = (Item{1} << position_bits) - 1;
      for (Item& item : items) visitor(item, codec.encode(bits(row)[item & mask]), item & mask);
    } else {
      for (size_t i = 0; i < items.size(); ++i) {
        visitor(items[i], codec.encode(bits(row)[first + i]), first + i);
      }
    }
  }

  Codec<Bits> codec_;
};

// Ranks kVectors vectors of items at a time, and puts each item at its rank.
template <int kVectors, typename Item>
void place_by_rank(const std::make_signed_t<Item>* keys, std::span<Item> items) {
  using Signed = std::make_signed_t<Item>;
  constexpr int kGroup = kVectors * kLanes<Item>;
  const int64_t count = std::ssize(items);
  for (int64_t start = 0; start < count; start += kGroup) {
    Vector<Signed> ranks[kVectors] = {};
    for (int64_t j = 0; j < count; ++j) {
      PRONGHORN_UNROLL
      for (int v = 0; v < kVectors; ++v)
        ranks[v] -= keys[j] < load(keys + start + v * kLanes<Item>);
    }
    Signed places[kGroup];
    PRONGHORN_UNROLL
    for (int v = 0; v < kVectors; ++v) store(places + v * kLanes<Item>, ranks[v]);
    for (int64_t i = 0; i < std::min<int64_t>(kGroup, count - start); ++i) {
      items[places[i]] = keys[start + i] ^ std::numeric_limits<Signed>::min();
    }
  }
}

template <typename Item>
void rank_items(std::span<Item> items) {
  // Before AVX-512, vectors compare only as signed.
  using Signed = std::make_signed_t<Item>;
  constexpr int kWidest = 4;
  Signed keys[Kernels<kIsa, Item>::kLongestRanked + kWidest * kLanes<Item>];
  std::fill_n(keys + items.size(), kWidest * kLanes<Item>, 0);
  for (size_t i = 0; i < items.size(); ++i) {
    keys[i] = std::exchange(items[i], 0) ^ std::numeric_limits<Signed>::min();
  }
  if (items.size() <= kLanes<Item>) {
    place_by_rank<1>(keys, items);
  } else if (items.size() <= 2 * kLanes<Item>) {
    place_by_rank<2>(keys, items);
  } else {
    place_by_rank<kWidest>(keys, items);
  }
  // Equal items share a rank, and leave zeros after it.
  Item previous = 0;
  for (Item& item : items) item = previous = std::max(item, previous);
}

template <typename Item>
Key<Item>* new_key(DType dtype, SortSpec::Key order) {
  switch (byte_width(dtype)) {
    case 1: return new TypedKey<Item, uint8_t>(dtype, order);
    case 2: return new TypedKey<Item, uint16_t>(dtype, order);
    case 4: return new TypedKey<Item, uint32_t>(dtype, order);
    default: return new TypedKey<Item, uint64_t>(dtype, order);
  }
}

}  // namespace
}  // namespace pronghorn::runtime::sort
PRONGHORN_SIMD_END

namespace pronghorn::runtime::sort {

template <Isa kIsa, typename Item>
std::unique_ptr<Key<Item>> Kernels<kIsa, Item>::make_key(DType dtype, SortSpec::Key order) {
  return std::unique_ptr<Key<Item>>(new_key<Item>(dtype, order));
}

template <Isa kIsa, typename Item>
void Kernels<kIsa, Item>::sort_by_rank(std::span<Item> items) {
  rank_items(items);
}

template struct Kernels<simd::kIsa, uint32_t>;
template struct Kernels<simd::kIsa, uint64_t>;

}  // namespace pronghorn::runtime::sort
