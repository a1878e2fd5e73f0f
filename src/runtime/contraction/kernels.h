#pragma once

#include <cstdint>
#include <span>

#include "base/dtype.h"
#include "base/target.h"

// The vector kernels of a contraction. They find elements through tables of offsets, so a
// matrix with any number of strided axes, or a window over an image, costs the same as a plain one.
namespace pronghorn::runtime::contraction {

using OffsetSpan = std::span<const int64_t>;

// A register tile is `tile_rows` rows of up to this many vectors.
constexpr int max_tile_vectors(Isa isa) { return isa == Isa::kAvx512 ? 4 : 2; }
// Two FMA units of latency four need eight sums in flight. Rows beyond eight would not leave a
// general register for each, and wider tiles are limited by the vector registers.
constexpr int tile_rows(Isa isa, int64_t vectors) {
  return 2 * vectors <= max_tile_vectors(isa) ? 8 : 6;
}

// Element (i, j) is data[rows[i] + columns[j]].
template <typename T>
struct Matrix {
  T* data;
  OffsetSpan rows;
  OffsetSpan columns;
};

// Element (i, j) is data[j / width * panel_stride + i * row_stride + j % width]. The width is a
// whole number of vectors, and so is the readable part of the last panel.
template <typename T>
struct Panels {
  T* data;
  int64_t width;
  int64_t row_stride;
  int64_t panel_stride;
};

// What one lane of the multiplying kernel does in a step. A pair is two 16-bit numbers, of which
// both products are added.
enum class Products : uint8_t {
  kSingle,      // of f32 or f64
  kPairs,       // of integers
  kFusedPairs,  // of integers or bf16, by a dot instruction that only some CPUs with AVX-512 have
};

// What a product does to the result.
enum class Update : uint8_t { kReplace, kAdd, kSubtract };

// T is float, double, or uint32_t for integers.
template <Isa kIsa, typename T>
struct Kernels {
  // The result's column offsets increase.
  static void multiply(const Matrix<const T>& lhs, const Panels<const T>& rhs,
                       const Matrix<T>& result, Update update, Products products);

  // Copies a matrix of `dtype`, widening it and filling up the last vector of each row.
  static void pack(DType dtype, const Matrix<const void>& source, const Panels<T>& destination);

  // Pairs each of the first `half` widened elements with the one `half` further on, or past `size`
  // with zero.
  static void pair(T* data, int64_t half, int64_t size);
};

}  // namespace pronghorn::runtime::contraction
