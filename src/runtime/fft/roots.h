#pragma once

#include <cstdint>
#include <vector>

#include "runtime/fft/kernels.h"

namespace pronghorn::runtime::fft {

// The powers of exp(-2 pi i / order), each the product of two from tables of sqrt(order) entries.
class Roots {
 public:
  explicit Roots(int64_t order);

  // For 0 <= power < order.
  template <typename T>
  Complex<T> get(int64_t power) const {
    const Complex<long double>& a = coarse_[power >> shift_];
    const Complex<long double>& b = fine_[power & ((int64_t{1} << shift_) - 1)];
    return {static_cast<T>(a.re * b.re - a.im * b.im), static_cast<T>(a.re * b.im + a.im * b.re)};
  }

 private:
  int shift_;
  std::vector<Complex<long double>> coarse_;
  std::vector<Complex<long double>> fine_;
};

}  // namespace pronghorn::runtime::fft
