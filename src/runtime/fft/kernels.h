#pragma once

#include <cstdint>
#include <vector>

#include "base/target.h"

// The vector kernels of the FFT. Each lane transforms a line of its own, so butterflies need no
// shuffles, and one line's infinities and rounding errors never reach another.
namespace pronghorn::runtime::fft {

template <typename T>
struct Complex {
  T re, im;
};

// Element j of line (outer, inner) is data[outer * outer_stride + inner * inner_stride + j * step].
template <typename Element>
struct Lines {
  Element* data;
  int64_t outer_stride;
  int64_t inner_stride = 0;
  int64_t step = 1;
};

// A butterfly takes time quadratic in its radix; by about here, that is as many operations as
// Bluestein's algorithm needs.
inline constexpr int kLargestRadix = 97;

// One pass of Stockham's algorithm, which turns a transform into `radix` of length `remaining`.
template <typename T>
struct Pass {
  int radix;
  int64_t remaining;
  std::vector<Complex<T>> roots;     // of order `radix`
  std::vector<Complex<T>> twiddles;  // [remaining][radix - 1]
};

// Bluestein's algorithm: any transform is a convolution with a chirp, padded to a convenient
// length.
template <typename T>
struct Chirp {
  std::vector<Complex<T>> factors;   // of the transform's length
  std::vector<Complex<T>> spectrum;  // of the padded length
};

template <typename T>
struct Batch {
  Lines<const Complex<T>> source;
  Lines<Complex<T>> destination;  // may be the source
  int64_t outer = 1;
  int64_t inner = 1;
  bool inverse = false;
  T scale = 1;
};

template <Isa kIsa, typename T>
struct Kernels {
  // Transforms the groups [begin, end) of one vector of lines each. If there are `factors`, they
  // multiply the forward transform, and are laid out as [group][length][real, imaginary][lane].
  static void transform(const std::vector<Pass<T>>& passes, int64_t length, const Batch<T>& batch,
                        const T* factors, int64_t begin, int64_t end);

  // The same groups by Bluestein's algorithm, with the passes of the padded length.
  static void convolve(const std::vector<Pass<T>>& passes, const Chirp<T>& chirp,
                       const Batch<T>& batch, int64_t begin, int64_t end);

  // destination[i] = source[i] * factors[i]
  static void multiply(const Complex<T>* source, const Complex<T>* factors, Complex<T>* destination,
                       int64_t count);

  // Converts between the transform of 2 * half real numbers and that of the same memory read as
  // complex numbers. For k in [begin, end), which is within [1, half / 2], with a = source[k] and
  // b = conj(source[half - k]): destination[k] = (a + b) / 2 + (a - b) factors[k], and
  // destination[half - k] is the conjugate of the difference of those terms.
  static void untangle(const Complex<T>* source, const Complex<T>* factors, Complex<T>* destination,
                       int64_t half, int64_t begin, int64_t end);
};

}  // namespace pronghorn::runtime::fft
