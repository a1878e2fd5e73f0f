#include "runtime/contraction/kernels.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <utility>

#include "base/shape.h"
#include "runtime/simd.h"

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::contraction {
namespace {

using namespace simd;

constexpr int kMaxVectors = max_tile_vectors(kIsa);
constexpr int kMaxRows = tile_rows(kIsa, 1);
constexpr int64_t kCacheLine = 64;

template <typename T>
struct Product {
  const Matrix<const T>& lhs;
  const Panels<const T>& rhs;
  const Matrix<T>& result;
  bool accumulate;
};

// Writes a tile whose columns are too few for its vectors, or not adjacent in the result.
template <typename T>
[[gnu::noinline]] void scatter_tile(const Product<T>& product, const T* tile, int64_t width,
                                    OffsetSpan rows, int64_t column) {
  const OffsetSpan all = product.result.columns;
  const OffsetSpan columns = all.subspan(column, std::min(width, std::ssize(all) - column));
  for (const int64_t row : rows) {
    T* const out = product.result.data + row;
    if (product.accumulate) {
      for (size_t j = 0; j < columns.size(); ++j) out[columns[j]] += tile[j];
    } else {
      for (size_t j = 0; j < columns.size(); ++j) out[columns[j]] = tile[j];
    }
    tile += width;
  }
}

// Multiplies kRows rows by the panels [begin, end), each kVectors wide. The rows stay in the L1
// cache while the panels stream from L2, and the result is written in the order it is stored.
template <typename T, int kRows, int kVectors>
void multiply_strip(const Product<T>& product, int64_t row, int64_t begin, int64_t end) {
  constexpr int kWidth = kVectors * kLanes<T>;
  const auto& [lhs, rhs, result, accumulate] = product;
  for (int64_t panel = begin; panel < end; ++panel) {
    const int64_t column = panel * rhs.width;
    const bool is_dense =
        column + kWidth <= std::ssize(result.columns) &&
        result.columns[column + kWidth - 1] - result.columns[column] == kWidth - 1;
    T* const out = result.data + result.columns[column];
    const T* rows[kRows];
    PRONGHORN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      rows[i] = lhs.data + lhs.rows[row + i];
      // Hides the common base, which would cost an addition for every load.
      asm("" : "+r"(rows[i]));
      PRONGHORN_UNROLL
      for (int j = 0; j < kWidth; j += kCacheLine / sizeof(T)) {
        __builtin_prefetch(out + result.rows[row + i] + j);
      }
    }

    Vector<T> sums[kRows][kVectors] = {};
    const T* right = rhs.data + panel * rhs.panel_stride;
    const int64_t step = rhs.row_stride;
    PRONGHORN_PRAGMA(GCC unroll 2)
    for (const int64_t offset : lhs.columns) {
      Vector<T> factors[kVectors];
      PRONGHORN_UNROLL
      for (int j = 0; j < kVectors; ++j) factors[j] = load(right + j * kLanes<T>);
      PRONGHORN_UNROLL
      for (int i = 0; i < kRows; ++i) {
        PRONGHORN_UNROLL
        for (int j = 0; j < kVectors; ++j) sums[i][j] += rows[i][offset] * factors[j];
      }
      right += step;
    }

    if (!is_dense) {
      T tile[kRows * kWidth];
      PRONGHORN_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        store(tile + i * kLanes<T>, sums[i / kVectors][i % kVectors]);
      }
      scatter_tile(product, tile, kWidth, result.rows.subspan(row, kRows), column);
      continue;
    }
    const int64_t* const out_rows = &result.rows[row];
    if (accumulate) {
      PRONGHORN_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] +=
            load(out + out_rows[i / kVectors] + i % kVectors * kLanes<T>);
      }
    }
    PRONGHORN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      T* const out_row = out + out_rows[i];
      PRONGHORN_UNROLL
      for (int j = 0; j < kVectors; ++j) store(out_row + j * kLanes<T>, sums[i][j]);
    }
  }
}

template <typename T>
using Strip = void (*)(const Product<T>&, int64_t, int64_t, int64_t);

template <typename T, int... kIndices>
Strip<T> strip_for(int64_t rows, int64_t vectors, std::integer_sequence<int, kIndices...>) {
  static constexpr std::array<Strip<T>, sizeof...(kIndices)> kStrips = {
      multiply_strip<T, std::min(kIndices % kMaxRows + 1, tile_rows(kIsa, kIndices / kMaxRows + 1)),
                     kIndices / kMaxRows + 1>...};
  return kStrips[(vectors - 1) * kMaxRows + rows - 1];
}

template <typename T>
void multiply_block(const Product<T>& product) {
  constexpr auto kShapes = std::make_integer_sequence<int, kMaxRows * kMaxVectors>();
  const int64_t rows = std::ssize(product.result.rows);
  const int64_t vectors = product.rhs.width / kLanes<T>;
  const int64_t all_vectors = ceil_div(std::ssize(product.result.columns), kLanes<T>);
  const int64_t panels = all_vectors / vectors;
  const int64_t last_vectors = all_vectors % vectors;
  const int64_t tallest = tile_rows(kIsa, std::min(vectors, all_vectors));
  for (int64_t row = 0, height = 0; row < rows; row += height) {
    // The last two strips share their rows evenly, as a low one waits on the latency of its sums.
    const int64_t left = rows - row;
    height = left <= tallest ? left : std::min(tallest, (left + 1) / 2);
    if (panels != 0) strip_for<T>(height, vectors, kShapes)(product, row, 0, panels);
    if (last_vectors != 0) {
      strip_for<T>(height, last_vectors, kShapes)(product, row, panels, panels + 1);
    }
  }
}

// Packing.

struct BFloat16 {
  uint16_t bits;
};
struct Float16 {
  uint16_t bits;
};

// kCount adjacent elements, in the type that is multiplied.
template <int kCount, std::floating_point T>
Vector<T, kCount> load_wide(const T* source) {
  return load<T, kCount>(source);
}

template <int kCount>
Vector<uint32_t, kCount> load_halves(const uint16_t* source) {
  return __builtin_convertvector(load<uint16_t, kCount>(source), Vector<uint32_t, kCount>);
}

template <int kCount>
Vector<float, kCount> load_wide(const BFloat16* source) {
  return reinterpret_cast<Vector<float, kCount>>(load_halves<kCount>(&source->bits) << 16);
}

template <int kCount>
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

// Packs up to one vector of columns, by whichever of copying, transposing and gathering applies.
template <typename T, typename Source>
void pack_columns(const Source* data, OffsetSpan rows, OffsetSpan columns, T* out, int64_t step) {
  constexpr int kCount = kLanes<T>;
  if (starts_adjacent<kCount>(columns)) {
    data += columns[0];
    for (size_t i = 0; i < rows.size(); ++i)
      store(out + i * step, load_wide<kCount>(data + rows[i]));
    return;
  }
  const int64_t width = std::ssize(columns);
  for (size_t i = 0; i < rows.size();) {
    if (starts_adjacent<kCount>(rows.subspan(i))) {
      Vector<T> square[kCount];
      PRONGHORN_UNROLL
      for (int j = 0; j < kCount; ++j) {
        square[j] = j < width ? load_wide<kCount>(data + rows[i] + columns[j]) : Vector<T>{};
      }
      transpose(square);
      PRONGHORN_UNROLL
      for (int j = 0; j < kCount; ++j) store(out + (i + j) * step, square[j]);
      i += kCount;
      continue;
    }
    // Goes as far as the next row that could start a run.
    do {
      Source gathered[kCount] = {};
      PRONGHORN_UNROLL
      for (int j = 0; j < kCount; ++j) {
        if (j < width) gathered[j] = data[rows[i] + columns[j]];
      }
      store(out + i * step, load_wide<kCount>(gathered));
      ++i;
    } while (i < rows.size() &&
             (i + kCount > rows.size() || rows[i + kCount - 1] - rows[i] != kCount - 1));
  }
}

template <typename Source, typename T>
void pack_from(const Matrix<const void>& source, const Panels<T>& panels) {
  const auto* data = static_cast<const Source*>(source.data);
  const int64_t rows = std::ssize(source.rows);
  const int64_t columns = std::ssize(source.columns);
  // Where a row is contiguous, reading a few rows from end to end lets the prefetcher follow.
  const int64_t band = starts_adjacent<kLanes<T>>(source.columns) ? 16 : rows;
  for (int64_t row = 0; row < rows; row += band) {
    const OffsetSpan band_rows = source.rows.subspan(row, std::min(band, rows - row));
    T* panel = panels.data + row * panels.row_stride;
    for (int64_t column = 0, lane = 0; column < columns; column += kLanes<T>) {
      const int64_t width = std::min<int64_t>(kLanes<T>, columns - column);
      pack_columns(data, band_rows, source.columns.subspan(column, width), panel + lane,
                   panels.row_stride);
      lane += kLanes<T>;
      if (lane == panels.width) {
        lane = 0;
        panel += panels.panel_stride;
      }
    }
  }
}

}  // namespace
}  // namespace pronghorn::runtime::contraction
PRONGHORN_SIMD_END

namespace pronghorn::runtime::contraction {

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::multiply(const Matrix<const T>& lhs, const Panels<const T>& rhs,
                                const Matrix<T>& result, bool accumulate) {
  multiply_block<T>({lhs, rhs, result, accumulate});
}

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::pack(DType dtype, const Matrix<const void>& source,
                            const Panels<T>& destination) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kBF16) return pack_from<BFloat16>(source, destination);
    if (dtype == DType::kF16) return pack_from<Float16>(source, destination);
  }
  pack_from<T>(source, destination);
}

template struct Kernels<simd::kIsa, float>;
template struct Kernels<simd::kIsa, double>;

}  // namespace pronghorn::runtime::contraction
