#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/target.h"

// Vectors for files named *.simd.cc, which the build compiles once for each instruction set.
//
// Code that uses them goes between PRONGHORN_SIMD_BEGIN and PRONGHORN_SIMD_END, in an anonymous
// namespace. A compiler flag would also widen the inline functions of every header, and the linker
// could then choose those copies for a CPU that cannot run them.

#define PRONGHORN_PRAGMA(text) _Pragma(#text)
#define PRONGHORN_ENABLE(features) \
  PRONGHORN_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PRONGHORN_SIMD_END PRONGHORN_PRAGMA(clang attribute pop)
#define PRONGHORN_UNROLL PRONGHORN_PRAGMA(GCC unroll 32)

#if defined(__aarch64__)
#define PRONGHORN_SIMD_ISA kNeon
#define PRONGHORN_SIMD_BEGIN PRONGHORN_ENABLE("simd")
#elif defined(PRONGHORN_SIMD_AVX512)
#define PRONGHORN_SIMD_ISA kAvx512
#define PRONGHORN_SIMD_BEGIN PRONGHORN_ENABLE("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")
#elif defined(PRONGHORN_SIMD_AVX2)
#define PRONGHORN_SIMD_ISA kAvx2
#define PRONGHORN_SIMD_BEGIN PRONGHORN_ENABLE("avx2,fma")
#else
#define PRONGHORN_SIMD_ISA kSse4
#define PRONGHORN_SIMD_BEGIN PRONGHORN_ENABLE("sse4.2")
#endif

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::simd {
inline namespace PRONGHORN_SIMD_ISA {

inline constexpr Isa kIsa = Isa::PRONGHORN_SIMD_ISA;
inline constexpr int kVectorBytes = kIsa == Isa::kAvx512 ? 64 : kIsa == Isa::kAvx2 ? 32 : 16;

template <typename T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);

template <typename T, int kCount>
struct VectorOf {
  using Type [[gnu::vector_size(kCount * sizeof(T))]] = T;
};
template <typename T, int kCount = kLanes<T>>
using Vector = typename VectorOf<T, kCount>::Type;

template <typename T, int kCount = kLanes<T>>
[[gnu::always_inline]] inline Vector<T, kCount> load(const T* source) {
  Vector<T, kCount> value;
  std::memcpy(&value, source, sizeof(value));
  return value;
}

template <typename T, typename V>
[[gnu::always_inline]] inline void store(T* destination, V value) {
  std::memcpy(destination, &value, sizeof(value));
}

// Lane i is lane pick(i) of a followed by b.
template <auto kPick, typename V, int... kIndices>
[[gnu::always_inline]] inline V shuffle(V a, V b, std::integer_sequence<int, kIndices...>) {
  return __builtin_shufflevector(a, b, kPick(kIndices)...);
}
template <auto kPick, typename V>
[[gnu::always_inline]] inline V shuffle(V a, V b) {
  return shuffle<kPick>(a, b, std::make_integer_sequence<int, sizeof(V) / sizeof(a[0])>());
}

// Exchanges the off-diagonal blocks of kBlock lanes by kBlock rows, then those of each larger size.
template <int kBlock, int kCount, typename V>
[[gnu::always_inline]] inline void exchange_blocks(V (&rows)[kCount]) {
  if constexpr (kBlock < kCount) {
    PRONGHORN_UNROLL
    for (int row = 0; row < kCount; ++row) {
      if (row & kBlock) continue;
      const V a = rows[row];
      const V b = rows[row + kBlock];
      rows[row] = shuffle<[](int i) { return i & kBlock ? kCount + i - kBlock : i; }>(a, b);
      rows[row + kBlock] =
          shuffle<[](int i) { return i & kBlock ? kCount + i : i + kBlock; }>(a, b);
    }
    exchange_blocks<2 * kBlock>(rows);
  }
}

// Transposes a square: first within 128-bit parts, where shuffles are cheapest, then across them.
template <int kCount, typename V>
[[gnu::always_inline]] inline void transpose(V (&rows)[kCount]) {
  constexpr int kPart = 16 * kCount / sizeof(V);
  constexpr auto kLow = [](int i) { return i / kPart * kPart + i % kPart / 2 + i % 2 * kCount; };
  constexpr auto kHigh = [](int i) { return decltype(kLow)()(i) + kPart / 2; };
  PRONGHORN_UNROLL
  for (int round = 1; round < kPart; round *= 2) {
    V mixed[kCount];
    PRONGHORN_UNROLL
    for (int row = 0; row < kCount; row += 2) {
      const int first = row / kPart * kPart + row % kPart / 2;
      mixed[row] = shuffle<kLow>(rows[first], rows[first + kPart / 2]);
      mixed[row + 1] = shuffle<kHigh>(rows[first], rows[first + kPart / 2]);
    }
    PRONGHORN_UNROLL
    for (int row = 0; row < kCount; ++row) rows[row] = mixed[row];
  }
  exchange_blocks<kPart>(rows);
}

}  // namespace PRONGHORN_SIMD_ISA
}  // namespace pronghorn::runtime::simd
PRONGHORN_SIMD_END
