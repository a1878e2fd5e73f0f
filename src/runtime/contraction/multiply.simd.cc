#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>
#include <utility>

#include "base/shape.h"
#include "runtime/contraction/kernels.h"
#include "runtime/simd.h"

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::contraction {
namespace {

using namespace simd;

constexpr int kMaxVectors = max_tile_vectors(kIsa);
constexpr int kMaxRows = tile_rows(kIsa, 1);

template <typename T>
struct Product {
  const Matrix<const T>& lhs;
  const Panels<const T>& rhs;
  const Matrix<T>& result;
  Update update;
};

// The next strip of a dense lhs, to prefetch a little at each step. Reading rows side by side hides
// from the hardware that they are one stream: 20000 x 3 x 300 takes 2.4 ms without this, 1.5 with.
struct Upcoming {
  const char* address = nullptr;
  int64_t step = 0;
};

// Writes `count` adjacent columns of a tile, in pieces of kCount and then of each smaller size.
template <int kCount, typename T>
[[gnu::always_inline]] inline void write_adjacent(const T* tile, int64_t width, T* out,
                                                  OffsetSpan rows, int64_t count, bool accumulate) {
  for (; count >= kCount; count -= kCount, tile += kCount, out += kCount) {
    PRONGHORN_PRAGMA(GCC unroll 1)
    for (size_t i = 0; i < rows.size(); ++i) {
      const Vector<T, kCount> sums = load<T, kCount>(tile + i * width);
      store(out + rows[i], accumulate ? sums + load<T, kCount>(out + rows[i]) : sums);
    }
  }
  if constexpr (kCount > 1) write_adjacent<kCount / 2>(tile, width, out, rows, count, accumulate);
}

// Writes a tile whose columns are too few for its vectors, or not adjacent in the result.
template <typename T>
[[gnu::noinline]] void scatter_tile(const Product<T>& product, const T* tile, int64_t width,
                                    OffsetSpan rows, int64_t column) {
  const OffsetSpan all = product.result.columns;
  const OffsetSpan columns = all.subspan(column, std::min(width, std::ssize(all) - column));
  T* const out = product.result.data;
  const bool accumulate = product.update != Update::kReplace;
  if (columns.back() - columns[0] == std::ssize(columns) - 1) {
    write_adjacent<kLanes<T>>(tile, width, out + columns[0], rows, std::ssize(columns), accumulate);
    return;
  }
  for (size_t j = 0; j < columns.size(); ++j) {
    write_adjacent<1>(tile + j, width, out + columns[j], rows, 1, accumulate);
  }
}

// Assembly, because the dot instructions' intrinsics would need a target of their own.
template <Products kProducts, typename T>
[[gnu::always_inline]] inline Vector<T> add_products(Vector<T> sum, T factor, Vector<T> right) {
  if constexpr (kProducts == Products::kSingle) {
    return sum + factor * right;
  } else {
    const Vector<uint32_t> left = Vector<uint32_t>{} + std::bit_cast<uint32_t>(factor);
#ifdef __aarch64__
    Vector<T> low;
    Vector<T> high;
    asm("smull %0.4s, %2.4h, %3.4h; smull2 %1.4s, %2.8h, %3.8h; addp %0.4s, %0.4s, %1.4s"
        : "=&w"(low), "=w"(high)
        : "w"(left), "w"(right));
    sum += low;
#else
    if constexpr (std::is_same_v<T, float>) {  // NOLINT(bugprone-branch-clone)
      asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
    } else if constexpr (kProducts == Products::kFusedPairs) {
      asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
    } else if constexpr (kIsa == Isa::kSse4) {
      asm("pmaddwd %1, %0" : "+x"(right) : "x"(left));
      sum += right;
    } else {
      Vector<T> products;
      asm("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(left), "v"(right));
      sum += products;
    }
#endif
    return sum;
  }
}

// Multiplies kRows rows by the panels [begin, end), each kVectors wide. The rows stay in the L1
// cache while the panels stream from L2, and the result is written in the order it is stored.
template <Products kProducts, typename T, int kRows, int kVectors>
void multiply_strip(const Product<T>& product, int64_t row, int64_t begin, int64_t end,
                    Upcoming upcoming) {
  constexpr int kWidth = kVectors * kLanes<T>;
  const auto& [lhs, rhs, result, update] = product;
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
        for (int j = 0; j < kVectors; ++j) {
          sums[i][j] = add_products<kProducts>(sums[i][j], rows[i][offset], factors[j]);
        }
      }
      __builtin_prefetch(upcoming.address);
      upcoming.address += upcoming.step;
      right += step;
    }

    if (update == Update::kSubtract) {
      PRONGHORN_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] *= -1;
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
    if (update != Update::kReplace) {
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
using Strip = void (*)(const Product<T>&, int64_t, int64_t, int64_t, Upcoming);

template <Products kProducts, typename T, int... kIndices>
Strip<T> strip_for(int64_t rows, int64_t vectors, std::integer_sequence<int, kIndices...>) {
  static constexpr std::array<Strip<T>, sizeof...(kIndices)> kStrips = {
      multiply_strip<kProducts, T,
                     std::min(kIndices % kMaxRows + 1, tile_rows(kIsa, kIndices / kMaxRows + 1)),
                     kIndices / kMaxRows + 1>...};
  return kStrips[(vectors - 1) * kMaxRows + rows - 1];
}

template <Products kProducts, typename T>
void multiply_block(const Product<T>& product) {
  constexpr auto kShapes = std::make_integer_sequence<int, kMaxRows * kMaxVectors>();
  const int64_t rows = std::ssize(product.result.rows);
  const int64_t vectors = product.rhs.width / kLanes<T>;
  const int64_t all_vectors = ceil_div(std::ssize(product.result.columns), kLanes<T>);
  const int64_t panels = all_vectors / vectors;
  const int64_t last_vectors = all_vectors % vectors;
  const int64_t tallest = tile_rows(kIsa, std::min(vectors, all_vectors));
  const Matrix<const T>& lhs = product.lhs;
  const T* first_column = lhs.data + (lhs.columns.empty() ? 0 : lhs.columns[0]);
  const bool is_dense = rows > 1 && lhs.rows[1] - lhs.rows[0] == std::ssize(lhs.columns);
  const int64_t prefetch_step = is_dense ? tallest * sizeof(T) / std::max<int64_t>(panels, 1) : 0;
  for (int64_t row = 0, height = 0; row < rows; row += height) {
    // The last two strips share their rows evenly, as a low one waits on the latency of its sums.
    const int64_t left = rows - row;
    height = left <= tallest ? left : std::min(tallest, (left + 1) / 2);
    const T* next = first_column + lhs.rows[std::min(row + height, rows - 1)];
    const Upcoming upcoming{reinterpret_cast<const char*>(next), prefetch_step};
    if (panels != 0)
      strip_for<kProducts, T>(height, vectors, kShapes)(product, row, 0, panels, upcoming);
    if (last_vectors != 0) {
      strip_for<kProducts, T>(height, last_vectors, kShapes)(
          product, row, panels, panels + 1, panels == 0 ? upcoming : Upcoming{upcoming.address});
    }
  }
}

}  // namespace
}  // namespace pronghorn::runtime::contraction
PRONGHORN_SIMD_END

namespace pronghorn::runtime::contraction {

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::multiply(const Matrix<const T>& lhs, const Panels<const T>& rhs,
                                const Matrix<T>& result, Update update, Products products) {
  const Product<T> product{lhs, rhs, result, update};
  if constexpr (kIsa == Isa::kAvx512 && sizeof(T) == 4) {
    if (products == Products::kFusedPairs) return multiply_block<Products::kFusedPairs>(product);
  }
  multiply_block<std::is_integral_v<T> ? Products::kPairs : Products::kSingle>(product);
}

#define PRONGHORN_MULTIPLY(T)                                                                    \
  template void Kernels<simd::kIsa, T>::multiply(const Matrix<const T>&, const Panels<const T>&, \
                                                 const Matrix<T>&, Update, Products)
PRONGHORN_MULTIPLY(float);
PRONGHORN_MULTIPLY(double);
PRONGHORN_MULTIPLY(uint32_t);

}  // namespace pronghorn::runtime::contraction
