#include "maths/arithmetic.h"

#include <cmath>
#include <cstddef>

namespace pronghorn::maths {
namespace {

// Horner's rule on every `step`th coefficient.
Tensor horner(Tensor x, std::span<const double> coefficients, size_t step) {
  if (coefficients.size() <= step) return full_like(x, coefficients[0]);
  return fma(x, horner(x, coefficients.subspan(step), step), coefficients[0]);
}

}  // namespace

Tensor polynomial(Tensor x, std::span<const double> f32, std::span<const double> f64) {
  const std::span<const double> coefficients = is_f32(x) ? f32 : f64;
  if (coefficients.size() < 6) return horner(x, coefficients, 1);
  // Summing even and odd powers apart halves the chain of dependent instructions.
  const Tensor square = x * x;
  const Tensor even = horner(square, coefficients, 2);
  return fma(x, horner(square, coefficients.subspan(1), 2), even);
}

Nearest::Nearest(Tensor x, double factor) {
  const double shifter = std::ldexp(1.5, mantissa_bits(x)) + exponent_bias(x);
  const Tensor shifted = fma(x, factor, shifter);
  value = shifted - shifter;
  bits = bits_of(shifted);
}

}  // namespace pronghorn::maths
