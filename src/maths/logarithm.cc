#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "maths/arithmetic.h"
#include "maths/coefficients.h"
#include "maths/formulas.h"

namespace pronghorn::maths {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A positive normal number as mantissa * 2^exponent, with the mantissa within sqrt(2) of 1.
struct Split {
  explicit Split(Tensor x) {
    const int width = mantissa_bits(x);
    const Tensor least = bits_of(full_like(x, std::numbers::sqrt2 / 2));
    const Tensor one = bits_of(full_like(x, 1));
    const Tensor biased = bits_of(x) + (one - least);
    mantissa = from_bits((biased & ((int64_t{1} << width) - 1)) + least);
    // The low bits of 2^width count in ones, which converts an integer in two instructions.
    const Tensor unit = full_like(x, std::ldexp(1, width));
    exponent = from_bits((biased >> width) | bits_of(unit)) - (unit + exponent_bias(x));
  }

  Tensor mantissa;
  Tensor exponent;
};

// The same for any positive number.
Split split_even_if_subnormal(Tensor x) {
  const Tensor is_subnormal = x < std::ldexp(1, 1 - exponent_bias(x));
  Split split(select(is_subnormal, x * 0x1p64, x));
  split.exponent = split.exponent - select(is_subnormal, full_like(x, 64), full_like(x, 0));
  return split;
}

// log(1 + f) = f + s * slope, for 1 + f within sqrt(2) of 1. With s = f / (2 + f), the leading term
// 2 s is f - s f, so the rounding of s touches only a correction.
struct Correction {
  explicit Correction(Tensor f)
      : s(f / (f + 2)), slope(fma(s * s, polynomial(s * s, kLogF32, kLogF64), -f)) {}

  Tensor s;
  Tensor slope;
};

// log(1 + f) + exponent ln 2
Tensor log_of_parts(Tensor f, Tensor exponent) {
  const auto [s, slope] = Correction(f);
  return fma(exponent, std::numbers::ln2, fma(s, slope, f));
}

// `value` where x is positive and finite, and the logarithm of x elsewhere.
Tensor with_log_limits(Tensor x, Tensor value) {
  const Tensor low = select(equal(x, 0), full_like(x, -kInfinity), full_like(x, kNan));
  return select(x <= 0, low, select(x < kInfinity, value, x));
}

// log(1 + x) - shift ln 2, for a finite x above -1.
Tensor shifted_log1p(Tensor x, Tensor shift) {
  const Tensor sum = x + 1;
  const auto [mantissa, exponent] = Split(sum);
  // mantissa / sum, from the difference of their exponents. Where that underflows, the part of x
  // that the sum lost is far too small to matter.
  const Tensor scale = from_bits(bits_of(mantissa) - bits_of(sum) + bits_of(full_like(x, 1)));
  return log_of_parts(fma(x - (sum - 1), at_least(scale, 0), mantissa - 1), exponent - shift);
}

// log1p(argument), where the argument approaches 2 x and may overflow on the way.
Tensor log1p_nearly_twice(Tensor x, Tensor argument) {
  const Tensor is_large = x > 0x1p60;
  const Tensor shift = select(is_large, full_like(x, -1), full_like(x, 0));
  return select(x < kInfinity, shifted_log1p(select(is_large, x, argument), shift), x);
}

// A number of about 106 bits, as the sum of two.
struct Wide {
  Tensor high;
  Tensor low;
};

// Exact if `larger` is zero, or its exponent is no less than that of `smaller`.
Wide exact_sum(Tensor larger, Tensor smaller) {
  const Tensor sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

Wide exact_product(Tensor a, Tensor b) { return {a * b, fma(a, b, -(a * b))}; }

// The high part has 32 bits, so that its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// To 63 bits, of a positive normal f64. With s = (m - 1) / (m + 1), log m = 2 (s + s³/3 + s⁵/5
// ...), and the terms after the second are too small for their roundings to matter.
Wide wide_log(Tensor x) {
  constexpr std::array kLaterTerms = {2. / 5,  2. / 7,  2. / 9,  2. / 11, 2. / 13,
                                      2. / 15, 2. / 17, 2. / 19, 2. / 21, 2. / 23};
  constexpr double kTwoThirdsLow = 0x1.5555555555555p-55;
  const auto [m, exponent] = Split(x);
  const Wide divisor = exact_sum(full_like(m, 1), m);
  const Tensor inverse = 1 / divisor.high;
  const Tensor s = (m - 1) * inverse;
  const Tensor s_low = fma(-s, divisor.low, fma(-s, divisor.high, m - 1)) * inverse;

  const Wide square = exact_product(s, s);
  const Wide cube = exact_product(s, square.high);
  const Wide second = exact_product(cube.high, full_like(s, 2. / 3));
  const Tensor later = cube.high * square.high * polynomial(square.high, {}, kLaterTerms);
  const Wide tail = exact_sum(second.high, later);
  const Wide series = exact_sum(s + s, tail.high);
  const Wide total = exact_sum(exponent * kLn2High, series.high);

  Tensor low = fma(fma(s, square.low, cube.low), 2. / 3, fma(cube.high, kTwoThirdsLow, second.low));
  low = fma(s_low + s_low, fma(square.high, square.high + 1, 1), low + tail.low);
  return {total.high, fma(exponent, kLn2Low, total.low + (series.low + low))};
}

}  // namespace

Tensor log(Tensor x) {
  const auto [mantissa, exponent] = split_even_if_subnormal(x);
  return with_log_limits(x, log_of_parts(mantissa - 1, exponent));
}

Tensor log2(Tensor x) {
  using std::numbers::log2e;
  const auto [mantissa, exponent] = split_even_if_subnormal(x);
  const auto [s, slope] = Correction(mantissa - 1);
  return with_log_limits(x, fma(mantissa - 1, log2e, fma(s * slope, log2e, exponent)));
}

Tensor log1p(Tensor x) {
  return with_log_limits(x + 1, with_sign_of(x, shifted_log1p(x, full_like(x, 0))));
}

Tensor asinh(Tensor x) {
  const Tensor a = abs(x);
  return with_sign_of(x, log1p_nearly_twice(a, fma(a, a / (1 + sqrt(fma(a, a, 1))), a)));
}

Tensor acosh(Tensor x) {
  const Tensor t = x - 1;
  return select(x < 1, full_like(x, kNan), log1p_nearly_twice(x, t + sqrt(fma(t, t, t + t))));
}

Tensor atanh(Tensor x) {
  const Tensor a = abs(x);
  // 2 a / (1 - a), with an exact leading term.
  const Tensor argument = fma(a + a, a / (1 - a), a + a);
  const Tensor limit = select(equal(a, 1), full_like(x, kInfinity), full_like(x, kNan));
  return with_sign_of(x, select(a < 1, 0.5 * shifted_log1p(argument, full_like(x, 0)), limit));
}

// 2^(y log2(x)) in f64, where the product keeps enough bits and no f32 is subnormal.
Tensor pow_f32(Tensor x, Tensor y) {
  const Tensor base = convert(x, DType::kF64);
  const auto [mantissa, exponent] = Split(base);
  const Tensor s = (mantissa - 1) / (mantissa + 1);
  const Tensor log2 = fma(s, polynomial(s * s, {}, kLog2F64), exponent);
  // For a base of zero, a finite logarithm that is too large for any power but zero to cancel.
  const Tensor product =
      select(equal(base, 0), full_like(base, -1e60), log2) * convert(y, DType::kF64);
  const Tensor clamped = at_most(at_least(product, -160), 160);
  const Nearest n(clamped, 1);
  const Tensor r = clamped - n.value;
  const Tensor power = fma(r, polynomial(r, {}, kExp2F64), 1) * n.power_of_two();
  // As unsigned integers, every float with its sign set comes after infinity.
  const Tensor is_special = (bitcast(x, DType::kU32) >= 0x7f800000) | ~(abs(y) < kInfinity);
  return select(is_special, apply(Primitive::kPow, x, y), convert(power, DType::kF32));
}

// exp(y log x), with one rounding that matters, so that a power which f64 can hold is exact.
Tensor pow_f64(Tensor x, Tensor y) {
  const Wide log = wide_log(x);
  const Wide product = exact_product(y, log.high);
  const Nearest n(product.high, std::numbers::log2e);
  const Wide r = exact_sum(fma(n.value, -kLn2High, product.high),
                           fma(n.value, -kLn2Low, fma(y, log.low, product.low)));
  const Wide linear = exact_sum(full_like(x, 1), r.high);
  const Tensor rest =
      fma(r.high * r.high, polynomial(r.high, {}, kExpm1F64), fma(r.low, linear.high, linear.low));
  const Tensor is_usual =
      (x >= std::numeric_limits<double>::min()) & (x < kInfinity) & (abs(product.high) < 700);
  return select(~is_usual, apply(Primitive::kPow, x, y), (linear.high + rest) * n.power_of_two());
}

}  // namespace pronghorn::maths
