#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/fft/complex_fft.h"

namespace pronghorn::runtime::fft {

// Between rows of `length` real numbers and the length / 2 + 1 complex ones that determine their
// transforms. An even length costs a complex transform of half of it.
template <typename T>
class RealFft {
 public:
  RealFft(int64_t length, int64_t rows, bool inverse);

  void forward(const T* signal, Complex<T>* spectrum) const;
  // Scales by 1 / length, and ignores the imaginary parts that a real signal's transform lacks.
  void inverse(const Complex<T>* spectrum, T* signal) const;

 private:
  void forward_even(const T* signal, Complex<T>* spectrum, int64_t rows) const;
  void forward_odd(const T* signal, Complex<T>* spectrum, int64_t rows) const;
  void inverse_even(const Complex<T>* spectrum, T* signal, int64_t rows) const;
  void inverse_odd(const Complex<T>* spectrum, T* signal, int64_t rows) const;
  void untangle(const Complex<T>* source, Complex<T>* destination) const;

  int64_t length_;
  int64_t half_;
  int64_t rows_;
  int64_t complex_length_;
  std::unique_ptr<ComplexFft<T>> complex_;
  std::vector<Complex<T>> factors_;
};

}  // namespace pronghorn::runtime::fft
