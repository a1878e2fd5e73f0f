#include <algorithm>
#include <bit>
#include <type_traits>

#include "runtime/contraction/kernels.h"
#include "runtime/simd.h"

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::contraction {
namespace {

using namespace simd;

struct BFloat16 {
  uint16_t bits;
};
struct Float16 {
  uint16_t bits;
};

// kCount adjacent elements, in the type that is multiplied.
template <typename T, int kCount, typename Source>
  requires std::is_arithmetic_v<Source>
Vector<T, kCount> load_wide(const Source* source) {
  using Between = std::conditional_t<std::is_integral_v<Source>, int32_t, T>;
  return __builtin_convertvector(
      __builtin_convertvector(load<Source, kCount>(source), Vector<Between, kCount>),
      Vector<T, kCount>);
}

template <int kCount>
Vector<uint32_t, kCount> load_halves(const uint16_t* source) {
  return __builtin_convertvector(load<uint16_t, kCount>(source), Vector<uint32_t, kCount>);
}

template <typename T, int kCount>
Vector<float, kCount> load_wide(const BFloat16* source) {
  return reinterpret_cast<Vector<float, kCount>>(load_halves<kCount>(&source->bits) << 16);
}

template <typename T, int kCount>
Vector<float, kCount> load_wide(const Float16* source) {
  using Bits = Vector<uint32_t, kCount>;
  using Floats = Vector<float, kCount>;
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const Bits half = load_halves<kCount>(&source->bits);
  const Bits exponent = half & 0x7c00;
  const Bits normal = ((half & 0x7fff) << 13) + kRebias;
  const Floats subnormal = reinterpret_cast<Floats>(normal + (1 << 23)) - 0x1p-14F;
  const Bits magnitude = exponent == 0x7c00 ? normal + kRebias
                         : exponent == 0    ? reinterpret_cast<Bits>(subnormal)
                                            : normal;
  return reinterpret_cast<Floats>(magnitude | (half & 0x8000) << 16);
}

template <int kCount>
bool starts_adjacent(OffsetSpan offsets) {
  if (offsets.size() < kCount) return false;
  int64_t gaps = 0;
  for (int i = 1; i < kCount; ++i) gaps |= offsets[i] - offsets[0] - i;
  return gaps == 0;
}

// Steps through the first row of some panels, a vector at a time.
template <typename T>
struct PanelCursor {
  T* get() const { return panels.data + lane; }
  void advance() {
    lane += kLanes<T>;
    if (lane != panels.width) return;
    lane = 0;
    panels.data += panels.panel_stride;
  }

  Panels<T> panels;
  int64_t lane = 0;
};

// Copies `vectors` adjacent vectors from each row. Memory is read fastest a few whole rows at a
// time: 29 GB/s with 4, and 15 with 32 (Zen 3). Rows are often too short for the hardware to
// prefetch, so the next few are prefetched here.
template <typename T, typename Source>
void copy_columns(const Source* data, OffsetSpan rows, int64_t vectors, PanelCursor<T> start) {
  constexpr int kBand = 4;
  const int64_t step = start.panels.row_stride;
  const int64_t ahead = rows.size() > 2 * kBand ? rows[2 * kBand] - rows[0] : 0;
  for (size_t first = 0; first < rows.size(); first += kBand) {
    const Source* from[kBand];
    int64_t to[kBand];
    for (int i = 0; i < kBand; ++i) {
      const size_t row = std::min(first + i, rows.size() - 1);
      from[i] = data + rows[row];
      to[i] = row * step;
    }
    PanelCursor<T> cursor = start;
    for (int64_t j = 0; j < vectors * kLanes<T>; j += kLanes<T>, cursor.advance()) {
      Vector<T> values[kBand];
      PRONGHORN_UNROLL
      for (int i = 0; i < kBand; ++i) {
        __builtin_prefetch(from[i] + j + ahead);
        values[i] = load_wide<T, kLanes<T>>(from[i] + j);
      }
      PRONGHORN_UNROLL
      for (int i = 0; i < kBand; ++i) store(cursor.get() + to[i], values[i]);
    }
  }
}

// Packs up to one vector of columns that are not adjacent: by transposing squares where the rows
// are, and otherwise an element at a time. The next vector of columns lies `ahead`.
template <typename T, typename Source>
void gather_columns(const Source* data, OffsetSpan rows, OffsetSpan columns, int64_t ahead, T* out,
                    int64_t step) {
  constexpr int kCount = kLanes<T>;
  // Lanes beyond the last column repeat it.
  const Source* starts[kCount];
  for (size_t j = 0; j < kCount; ++j) starts[j] = data + columns[std::min(j, columns.size() - 1)];
  for (size_t i = 0; i < rows.size();) {
    const int64_t row = rows[i];
    const bool may_start_run =
        i + kCount <= rows.size() && rows[i + kCount - 1] - row == kCount - 1;
    if (may_start_run && starts_adjacent<kCount>(rows.subspan(i))) {
      Vector<T> square[kCount];
      PRONGHORN_UNROLL
      for (int j = 0; j < kCount; ++j) {
        __builtin_prefetch(starts[j] + row + ahead);
        square[j] = load_wide<T, kCount>(starts[j] + row);
      }
      transpose(square);
      PRONGHORN_UNROLL
      for (int j = 0; j < kCount; ++j) store(out + i++ * step, square[j]);
    } else {
      Source gathered[kCount];
      PRONGHORN_UNROLL
      for (int j = 0; j < kCount; ++j) gathered[j] = starts[j][row];
      store(out + i++ * step, load_wide<T, kCount>(gathered));
    }
  }
}

template <typename Source, typename T>
void pack_from(const Matrix<const void>& source, const Panels<T>& panels) {
  constexpr size_t kCount = kLanes<T>;
  const auto* data = static_cast<const Source*>(source.data);
  PanelCursor<T> cursor{panels};
  for (OffsetSpan left = source.columns; !left.empty();) {
    size_t run = 0;
    while (starts_adjacent<kCount>(left.subspan(run)) && left[run] - left[0] == run) run += kCount;
    if (run != 0) {
      copy_columns(data + left[0], source.rows, run / kCount, cursor);
    } else {
      run = std::min(kCount, left.size());
      const int64_t ahead = run < left.size() ? left[run] - left[0] : 0;
      gather_columns(data, source.rows, left.first(run), ahead, cursor.get(), panels.row_stride);
    }
    for (size_t j = 0; j < run; j += kCount) cursor.advance();
    left = left.subspan(run);
  }
}

// A widened bf16 is the high half of its word, and an integer the low half.
template <typename T>
void pair_halves(T* __restrict first, const T* __restrict second, int64_t count, int64_t paired) {
  const auto join = [](T a, T b) {
    const auto low = std::bit_cast<uint32_t>(a);
    const auto high = std::bit_cast<uint32_t>(b);
    return std::bit_cast<T>(std::is_integral_v<T> ? (low & 0xffff) | high << 16 : low >> 16 | high);
  };
  for (int64_t i = 0; i < paired; ++i) first[i] = join(first[i], second[i]);
  for (int64_t i = paired; i < count; ++i) first[i] = join(first[i], 0);
}

}  // namespace
}  // namespace pronghorn::runtime::contraction
PRONGHORN_SIMD_END

namespace pronghorn::runtime::contraction {

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::pack(DType dtype, const Matrix<const void>& source,
                            const Panels<T>& destination) {
  if constexpr (sizeof(T) == 4) {
    if (dtype == DType::kS8) return pack_from<int8_t>(source, destination);
    if (dtype == DType::kU8) return pack_from<uint8_t>(source, destination);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kBF16) return pack_from<BFloat16>(source, destination);
    if (dtype == DType::kF16) return pack_from<Float16>(source, destination);
  }
  pack_from<std::conditional_t<std::is_integral_v<T>, int16_t, T>>(source, destination);
}

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::pair(T* data, int64_t half, int64_t size) {
  if constexpr (sizeof(T) == 4) pair_halves(data, data + half, half, size - half);
}

#define PRONGHORN_PACK(T)                                                                         \
  template void Kernels<simd::kIsa, T>::pack(DType, const Matrix<const void>&, const Panels<T>&); \
  template void Kernels<simd::kIsa, T>::pair(T*, int64_t, int64_t)
PRONGHORN_PACK(float);
PRONGHORN_PACK(double);
PRONGHORN_PACK(uint32_t);

}  // namespace pronghorn::runtime::contraction
