#include "runtime/fft/real_fft.h"

#include <algorithm>

#include "runtime/allocator.h"
#include "runtime/dispatch.h"
#include "runtime/fft/roots.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime::fft {

template <typename T>
RealFft<T>::RealFft(int64_t length, int64_t rows, bool inverse)
    : length_(length),
      half_(length / 2),
      rows_(rows),
      complex_length_(length % 2 == 0 ? half_ : length),
      complex_(ComplexFft<T>::plan(complex_length_, rows)) {
  if (length % 2 != 0) return;
  // -i w^k / 2, or its conjugate.
  const Roots roots(length);
  for (int64_t k = 0; k <= half_ / 2; ++k) {
    const Complex<T> root = roots.get<T>(k);
    factors_.push_back({root.im / 2, (inverse ? root.re : -root.re) / 2});
  }
}

template <typename T>
void RealFft<T>::forward(const T* signal, Complex<T>* spectrum) const {
  const auto transform = length_ % 2 == 0 ? &RealFft::forward_even : &RealFft::forward_odd;
  for_runs_of_lines<T>(rows_, complex_length_, [&](int64_t first, int64_t count) {
    (this->*transform)(signal + first * length_, spectrum + first * (half_ + 1), count);
  });
}

template <typename T>
void RealFft<T>::inverse(const Complex<T>* spectrum, T* signal) const {
  const auto transform = length_ % 2 == 0 ? &RealFft::inverse_even : &RealFft::inverse_odd;
  for_runs_of_lines<T>(rows_, complex_length_, [&](int64_t first, int64_t count) {
    (this->*transform)(spectrum + first * (half_ + 1), signal + first * length_, count);
  });
}

template <typename T>
void RealFft<T>::untangle(const Complex<T>* source, Complex<T>* destination) const {
  constexpr int64_t kPairsPerThread = 8192;
  static const auto kernel = for_host([](auto isa) { return &Kernels<isa, T>::untangle; });
  parallel_for(half_ / 2, kPairsPerThread, [&](int64_t begin, int64_t end, int /*worker*/) {
    kernel(source, factors_.data(), destination, half_, begin + 1, end + 1);
  });
}

template <typename T>
void RealFft<T>::forward_even(const T* signal, Complex<T>* spectrum, int64_t rows) const {
  complex_->run(
      {{reinterpret_cast<const Complex<T>*>(signal), half_}, {spectrum, half_ + 1}, rows});
  for (int64_t row = 0; row < rows; ++row, spectrum += half_ + 1) {
    const auto [evens, odds] = spectrum[0];
    spectrum[0] = {evens + odds, 0};
    spectrum[half_] = {evens - odds, 0};
    untangle(spectrum, spectrum);
  }
}

template <typename T>
void RealFft<T>::inverse_even(const Complex<T>* spectrum, T* signal, int64_t rows) const {
  auto* const pairs = reinterpret_cast<Complex<T>*>(signal);
  for (int64_t row = 0; row < rows; ++row, spectrum += half_ + 1) {
    const T first = spectrum[0].re;
    const T last = spectrum[half_].re;
    pairs[row * half_] = {(first + last) / 2, (first - last) / 2};
    untangle(spectrum, pairs + row * half_);
  }
  complex_->run({{pairs, half_}, {pairs, half_}, rows, 1, true, T{1} / half_});
}

template <typename T>
void RealFft<T>::forward_odd(const T* signal, Complex<T>* spectrum, int64_t rows) const {
  const Allocation memory(rows * length_ * sizeof(Complex<T>));
  auto* const whole = memory.as<Complex<T>>();
  for (int64_t i = 0; i < rows * length_; ++i) whole[i] = {signal[i], 0};
  complex_->run({{whole, length_}, {whole, length_}, rows});
  for (int64_t row = 0; row < rows; ++row, spectrum += half_ + 1) {
    std::copy_n(whole + row * length_, half_ + 1, spectrum);
    spectrum[0].im = 0;
  }
}

template <typename T>
void RealFft<T>::inverse_odd(const Complex<T>* spectrum, T* signal, int64_t rows) const {
  const Allocation memory(rows * length_ * sizeof(Complex<T>));
  auto* const whole = memory.as<Complex<T>>();
  for (int64_t row = 0; row < rows; ++row, spectrum += half_ + 1) {
    Complex<T>* const line = whole + row * length_;
    line[0] = {spectrum[0].re, 0};
    for (int64_t k = 1; k <= half_; ++k) {
      line[k] = spectrum[k];
      line[length_ - k] = {spectrum[k].re, -spectrum[k].im};
    }
  }
  complex_->run({{whole, length_}, {whole, length_}, rows, 1, true, T{1} / length_});
  for (int64_t i = 0; i < rows * length_; ++i) signal[i] = whole[i].re;
}

template class RealFft<float>;
template class RealFft<double>;

}  // namespace pronghorn::runtime::fft
