#include "maths/special_functions.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/error.h"
#include "maths/arithmetic.h"
#include "maths/special_coefficients.h"

namespace pronghorn::maths {
namespace {

using enum Primitive;
using std::numbers::pi;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor log(Tensor x) { return apply(kLog, x); }
Tensor exp(Tensor x) { return apply(kExp, x); }
Tensor is_whole(Tensor x) { return equal(apply(kFloor, x), x); }
Tensor replace(Tensor where, double value, Tensor x) {
  return select(where, full_like(x, value), x);
}

// The precision that a result needs, which picks the polynomials.
class Precision {
 public:
  explicit Precision(Tensor x) : dtype_(x.dtype()) {
    require(is_float(dtype_), "it takes floats, not {}", name(dtype_));
  }

  bool is_double() const { return dtype_ == DType::kF64; }
  Tensor widened(Tensor x) const { return is_double() ? x : convert(x, DType::kF32); }
  Tensor rounded(Tensor x) const { return convert(x, dtype_); }

  // Whether to fuse its multiplies and adds is left to the passes, as for any other formula.
  Tensor polynomial(Tensor x, std::span<const double> f32, std::span<const double> f64) const {
    const std::span<const double> coefficients = is_double() ? f64 : f32;
    Tensor sum = full_like(x, coefficients.back());
    for (size_t i = coefficients.size() - 1; i > 0; --i) sum = sum * x + coefficients[i - 1];
    return sum;
  }

 private:
  DType dtype_;
};

// The gamma family cancels digits when it reflects, so it always computes in f64.
Tensor as_f64(Tensor x) { return convert(x, DType::kF64); }

// Below 1 both functions take one step of their recurrence.
Tensor lgamma_of_positive(Tensor x, Precision precision) {
  const Tensor is_small = x < 1;
  const Tensor roots = (x - 1) * select(is_small, x, x - 2);
  const Tensor near = roots * precision.polynomial(select(is_small, x - 1.5, x - 2.5),
                                                   kLgammaNearF32, kLgammaNearF64);
  const Tensor r = 1 / x;
  const Tensor remainder = r * precision.polynomial(r * r, kLgammaFarF32, kLgammaFarF64);
  const Tensor far = (x - 0.5) * (log(x) - 1) + (remainder + (std::log(2 * pi) - 1) / 2);
  // Adding zero makes the root at 1 a positive zero.
  return select(x < 4, near + select(is_small, -log(x), full_like(x, 0)), far);
}

Tensor digamma_of_positive(Tensor x, Precision precision) {
  const Tensor is_small = x < 1;
  const Tensor y = select(is_small, x + 1, x);
  const Tensor near = (y - kDigammaRoot[0] - kDigammaRoot[1]) *
                      precision.polynomial(y - 2.5, kDigammaNearF32, kDigammaNearF64) / y;
  const Tensor r = 1 / x;
  const Tensor far =
      log(x) - r * (0.5 + r * precision.polynomial(r * r, kDigammaFarF32, kDigammaFarF64));
  return select(x < 4, select(is_small, near - r, near), far);
}

// The angle within a quarter turn of 0 that has the tangent of pi x.
Tensor reduced_angle(Tensor x) { return pi * (x - apply(kRoundEven, x)); }

Tensor digamma_in_f64(Tensor x, Precision precision) {
  const Tensor direct = digamma_of_positive(abs(x), precision);
  const Tensor angle = reduced_angle(x);
  const Tensor reflected = direct - 1 / x - pi * apply(kCos, angle) / apply(kSin, angle);
  return replace((x <= 0) & is_whole(x), kNan, select(x < 0, reflected, direct));
}

// Some terms, then Euler and Maclaurin's formula for the rest.
Tensor zeta_of_positive(Tensor s, Tensor q, Precision precision) {
  // Bernoulli's numbers B2, B4, ...
  constexpr std::array kBernoulli = {1.0 / 6,       -1.0 / 30,      1.0 / 42, -1.0 / 30,
                                     5.0 / 66,      -691.0 / 2730,  7.0 / 6,  -3617.0 / 510,
                                     43867.0 / 798, -174611.0 / 330};
  const int terms = precision.is_double() ? 10 : 5;
  const auto power = [&](Tensor base, Tensor exponent) {
    if (precision.is_double()) return apply(kPow, base, exponent);
    return replace(equal(base, 1), 1, exp(exponent * log(base)));
  };
  const Tensor r = 1 / (q + terms);
  Tensor series = full_like(s, kBernoulli[terms - 1]);
  for (int k = terms - 1; k > 0; --k) {
    const Tensor ratio = (s + (2 * k - 1)) * (s + 2 * k) * (1.0 / ((2 * k + 1) * (2 * k + 2)));
    series = series * (ratio * (r * r)) + kBernoulli[k - 1];
  }
  const Tensor scale = power(q + terms, 1 - s);
  Tensor sum = replace(equal(scale, 0), 0, scale * (1 / (s - 1) + 0.5 * r * (1 + s * r * series)));
  for (int k = terms - 1; k >= 0; --k) sum = sum + power(q + k, -s);
  return sum;
}

// The terms of a negative q are those of two series whose own q are positive.
Tensor zeta_in_f64(Tensor s, Tensor q, Precision precision) {
  const Tensor fraction = q - apply(kFloor, q);
  const Tensor is_negative = q < 0;
  const Tensor is_even = is_whole(s * 0.5);
  const Tensor direct = zeta_of_positive(s, select(is_negative, fraction, q), precision);
  const Tensor mirrored = zeta_of_positive(s, abs(apply(kCeil, q) - q), precision) -
                          zeta_of_positive(s, 1 + abs(q), precision);
  Tensor sum = select(is_negative, direct + select(is_even, mirrored, -mirrored), direct);
  const Tensor is_pole = (q <= 0) & is_whole(q);
  sum = replace(is_pole, kInfinity, sum);
  sum = replace((s < 1) | (is_pole & ~is_even) | (is_negative & ~is_whole(s)), kNan, sum);
  return replace(equal(s, 1), kInfinity, sum);
}

}  // namespace

Tensor erfc(Tensor x) {
  const Precision precision(x);
  x = precision.widened(x);
  const Tensor a = at_most(abs(x), precision.is_double() ? 28 : 11);  // beyond which it is 0
  const Tensor scaled = precision.polynomial((a - 4) / (a + 4), kErfcF32, kErfcF64) / (1 + 2 * a);
  // The square of the leading half of a's digits is exact.
  const int dropped = mantissa_bits(a) / 2 + 1;
  const Tensor high = from_bits(bits_of(a) >> dropped << dropped);
  const Tensor correction = apply(kExpm1, (high - a) * (high + a));
  const Tensor tail = (scaled + scaled * correction) * exp(-(high * high));
  return precision.rounded(select(x < 0, 2 - tail, tail));
}

Tensor erf_inv(Tensor x) {
  const Precision precision(x);
  x = precision.widened(x);
  const Tensor w = -log((1 - x) * (1 + x));
  const Tensor factor =
      select(w < 6.25, precision.polynomial(w - 3, kErfInvCentreF32, kErfInvCentreF64),
             precision.polynomial(sqrt(w) - 4, kErfInvTailF32, kErfInvTailF64));
  return precision.rounded(x * replace(equal(abs(x), 1), kInfinity, factor));
}

Tensor bessel_i1e(Tensor x) {
  const Precision precision(x);
  x = precision.widened(x);
  const Tensor a = abs(x);
  const Tensor near = a * precision.polynomial(a * a, kBesselNearF32, kBesselNearF64) * exp(-a);
  const Tensor far = precision.polynomial(1 / a, kBesselFarF32, kBesselFarF64) / sqrt(a);
  return precision.rounded(with_sign_of(x, select(a < 8, near, far)));
}

Tensor lgamma(Tensor x) {
  const Precision precision(x);
  x = as_f64(x);
  const Tensor direct = lgamma_of_positive(abs(x), precision);
  const Tensor sine = abs(apply(kSin, reduced_angle(x)));
  const Tensor reflected = std::log(pi) - log(sine) - log(abs(x)) - direct;
  const Tensor is_pole = (x <= 0) & is_whole(x);
  return precision.rounded(replace(is_pole, kInfinity, select(x < 0, reflected, direct)));
}

Tensor digamma(Tensor x) {
  const Precision precision(x);
  return precision.rounded(digamma_in_f64(as_f64(x), precision));
}

Tensor polygamma(Tensor n, Tensor x) {
  const Precision precision(x);
  n = as_f64(n);
  x = as_f64(x);
  const Tensor factorial = apply(kRoundEven, exp(lgamma(n + 1)));
  const Tensor magnitude = factorial * zeta_in_f64(n + 1, x, precision);
  const Tensor derivative = select(is_whole(n * 0.5), -magnitude, magnitude);
  const Tensor result = select(equal(n, 0), digamma_in_f64(x, precision), derivative);
  return precision.rounded(replace((n < 0) | ~is_whole(n), kNan, result));
}

Tensor zeta(Tensor s, Tensor q) {
  const Precision precision(s);
  return precision.rounded(zeta_in_f64(as_f64(s), as_f64(q), precision));
}

}  // namespace pronghorn::maths
