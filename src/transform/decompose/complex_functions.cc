#include "transform/decompose/complex_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "base/error.h"

namespace pronghorn::transform {
namespace {

using enum Primitive;
using graph::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor abs(Tensor x) { return apply(kAbs, x); }
Tensor is_nan(Tensor x) { return not_equal(x, x); }
Tensor is_infinite(Tensor x) { return equal(abs(x), kInfinity); }
Tensor is_finite(Tensor x) { return abs(x) < kInfinity; }
Tensor with_sign_of(Tensor sign, Tensor x) { return apply(kCopySign, x, sign); }
Tensor replace_if(Tensor condition, double value, Tensor x) {
  return select(condition, full_like(x, value), x);
}

Tensor is_zero(Complex z) { return equal(z.re, 0) & equal(z.im, 0); }
Tensor is_infinite(Complex z) { return is_infinite(z.re) | is_infinite(z.im); }
Tensor is_finite(Complex z) { return is_finite(z.re) & is_finite(z.im); }
Complex number(Complex like, double re) { return {full_like(like.re, re), full_like(like.re, 0)}; }
Complex choose(Tensor p, Complex z, Complex w) {
  return {select(p, z.re, w.re), select(p, z.im, w.im)};
}
Complex conjugate(Complex z) { return {z.re, -z.im}; }
Complex times_i(Complex z) { return {-z.im, z.re}; }
Complex over_i(Complex z) { return {z.im, -z.re}; }
Complex scale(Complex z, Tensor x) { return {z.re * x, z.im * x}; }
Complex operator+(Complex z, Complex w) { return {z.re + w.re, z.im + w.im}; }
Complex operator-(Complex z) { return {-z.re, -z.im}; }
Complex operator*(Complex z, Complex w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

// The direction of an infinity: each part becomes ±1 or ±0.
Complex direction(Complex z) {
  const auto unit = [](Tensor x) { return with_sign_of(x, convert(is_infinite(x), x.dtype())); };
  return {unit(z.re), unit(z.im)};
}

// Smith's method, which does not square the divisor.
Complex operator/(Complex z, Complex w) {
  const Tensor swaps = abs(w.re) < abs(w.im);
  const Complex top = choose(swaps, over_i(z), z);
  const Complex bottom = choose(swaps, over_i(w), w);
  const Tensor ratio = bottom.im / bottom.re;
  const Tensor divisor = bottom.re + bottom.im * ratio;
  const Complex quotient = {(top.re + top.im * ratio) / divisor,
                            (top.im - top.re * ratio) / divisor};

  // Where that gives only NaNs, an infinity or a zero may still have a limit.
  const Tensor overflows = is_infinite(z) & is_finite(w);
  const Tensor vanishes = is_finite(z) & is_infinite(w);
  const Complex heading =
      choose(overflows, direction(z), z) * conjugate(choose(vanishes, direction(w), w));
  const Tensor infinity = full_like(z.re, kInfinity);
  const Complex limit = choose(is_zero(w), scale(z, with_sign_of(w.re, infinity)),
                               scale(heading, replace_if(vanishes, 0, infinity)));
  const Tensor is_lost = is_nan(quotient.re) & is_nan(quotient.im);
  return choose(is_lost & (is_zero(w) | overflows | vanishes), limit, quotient);
}

// |z|, scaled by an even power of two so that squaring neither overflows nor underflows.
class ScaledModulus {
 public:
  explicit ScaledModulus(Complex z) : exponent_(z.re.dtype() == DType::kF32 ? 94 : 766) {
    const Tensor larger = max(abs(z.re), abs(z.im));
    is_large_ = larger > std::ldexp(1, exponent_ / 2);
    is_small_ = larger < std::ldexp(1, -exponent_ / 2);
    length = z.re;
    const Complex scaled = scale(z, factor(1));
    const Tensor square = apply(kMulAdd, scaled.re, scaled.re, scaled.im * scaled.im);
    length = replace_if(is_infinite(z), kInfinity, apply(kSqrt, square));
  }

  // The scale to the given power, and its logarithm.
  Tensor factor(double power) const {
    return pick(std::exp2(-exponent_ * power), std::exp2(exponent_ * power), 1);
  }
  Tensor log_factor() const {
    return pick(-exponent_ * std::numbers::ln2, exponent_ * std::numbers::ln2, 0);
  }

  Tensor length;

 private:
  Tensor pick(double large, double small, double otherwise) const {
    return replace_if(is_large_, large, replace_if(is_small_, small, full_like(length, otherwise)));
  }

  int exponent_;
  Tensor is_large_;
  Tensor is_small_;
};

Complex sqrt(Complex z) {
  const ScaledModulus size(z);
  const Tensor larger =
      apply(kSqrt, (abs(z.re) * size.factor(1) + size.length) * 0.5) * size.factor(-0.5);
  const Tensor smaller = replace_if(is_zero(z), 0, abs(z.im) / (larger + larger));
  const Tensor is_left = z.re < 0;
  const Complex root = {select(is_left, smaller, larger),
                        with_sign_of(z.im, select(is_left, larger, smaller))};
  return choose(is_infinite(z.im), {abs(z.im), z.im}, root);
}

Complex rsqrt(Complex z) {
  const ScaledModulus size(z);
  const Complex root = conjugate(sqrt(z));
  const Complex inverse = scale({root.re / size.length, root.im / size.length}, size.factor(1));
  const Tensor zero = full_like(z.re, 0);
  return choose(is_infinite(z), {zero, with_sign_of(root.im, zero)},
                {replace_if(is_zero(z), kInfinity, inverse.re), inverse.im});
}

// x + |z|², with the rounding errors of each step added back, because the terms may cancel.
Tensor plus_squared_modulus(Tensor x, Complex z) {
  Tensor total = x;
  Tensor error = full_like(x, 0);
  for (Tensor part : {z.re, z.im}) {
    const Tensor square = part * part;
    const Tensor next = total + square;
    const Tensor taken = next - total;
    error =
        error + ((total - (next - taken)) + (square - taken)) + apply(kFma, part, part, -square);
    total = next;
  }
  return total + error;
}

// log z, given `excess`, which is |z|² - 1 without its cancellation.
Complex log(Complex z, Tensor excess) {
  const ScaledModulus size(z);
  const Tensor is_near_one = (excess > -0.5) & (excess < 3);
  return {select(is_near_one, apply(kLog1p, excess) * 0.5,
                 apply(kLog, size.length) - size.log_factor()),
          apply(kAtan2, z.im, z.re)};
}

Complex log(Complex z) { return log(z, plus_squared_modulus(full_like(z.re, -1), z)); }
Complex log1p(Complex z) { return log({z.re + 1, z.im}, plus_squared_modulus(z.re + z.re, z)); }

// (f(re) cos im, g(re) sin im), where f and g are each exp, sinh or cosh.
Complex spiral(Primitive f, Primitive g, Complex z) {
  const auto term = [&](Primitive growth, Tensor wave) {
    const Tensor size = apply(growth, z.re);
    // The product may be finite though `size` is not.
    const Tensor root = apply(kExp, abs(z.re) * 0.5);
    const Tensor weight = with_sign_of(size, full_like(size, growth == kExp ? 1 : 0.5));
    const Tensor product = select(is_infinite(size), wave * root * (weight * root), size * wave);
    const Tensor is_exactly_zero = equal(z.re, growth == kExp ? -kInfinity : 0) & equal(size, 0);
    return select(equal(wave, 0), wave * weight,
                  select(is_exactly_zero & is_nan(wave), size, product));
  };
  const Tensor re = term(f, apply(kCos, z.im));
  const Tensor has_no_angle = is_nan(re) & is_infinite(z.re);
  return {replace_if(has_no_angle, kInfinity, re), term(g, apply(kSin, z.im))};
}

Complex exp(Complex z) { return spiral(kExp, kExp, z); }

Complex expm1(Complex z) {
  const Complex power = exp(z);
  const Tensor half_sine = apply(kSin, z.im * 0.5);
  const Tensor near_zero = apply(kExpm1, z.re) * apply(kCos, z.im) - 2 * half_sine * half_sine;
  return {select(abs(z.re) < 1, near_zero, power.re - 1), power.im};
}

// From Kahan, "Branch cuts for complex elementary functions" (1987).
Complex tanh(Complex z) {
  const Tensor tangent = apply(kTan, z.im);
  const Tensor secant2 = 1 + tangent * tangent;
  const Tensor sine = apply(kSinh, z.re);
  const Tensor divisor = 1 + secant2 * sine * sine;
  const Complex near = {secant2 * apply(kSqrt, 1 + sine * sine) * sine / divisor,
                        tangent / divisor};

  const Tensor tail = 4 * tangent / secant2 * apply(kExp, -2 * abs(z.re));
  const Complex far = {with_sign_of(z.re, full_like(z.re, 1)),
                       replace_if(is_infinite(z.re) & is_nan(tail), 0, tail)};
  const double saturation = z.re.dtype() == DType::kF32 ? 10 : 20;
  const Tensor is_far = is_infinite(z.re) | ((abs(z.re) > saturation) & is_finite(z.im));
  const Complex result = choose(is_far, far, near);
  return {select(equal(z.re, 0), z.re, result.re), select(equal(z.im, 0), z.im, result.im)};
}

// The exponential is taken on the side where it cannot overflow.
Complex logistic(Complex z) {
  const Tensor is_left = z.re < 0;
  const Complex small = exp(choose(is_left, z, -z));
  return choose(is_left, small, number(z, 1)) / (number(z, 1) + small);
}

Complex cbrt(Complex z) {
  const Tensor angle = apply(kAtan2, z.im, z.re) / 3;
  const Tensor length = apply(kCbrt, modulus(z));
  return {length * apply(kCos, angle), select(equal(angle, 0), angle, length * apply(kSin, angle))};
}

Complex convert_parts(Complex z, DType part) { return {convert(z.re, part), convert(z.im, part)}; }

// The exponential magnifies the error of the logarithm, so both are taken in f64.
Complex pow(Complex base, Complex exponent) {
  const Complex z = convert_parts(base, DType::kF64);
  const Complex w = convert_parts(exponent, DType::kF64);
  const Complex logarithm = log(z);
  Complex power = exp(choose(equal(w.im, 0), scale(logarithm, w.re), logarithm * w));
  power = choose(is_zero(z) & (w.re > 0), number(z, 0), power);
  power = choose(is_zero(w) | (equal(z.re, 1) & equal(z.im, 0)), number(z, 1), power);
  return convert_parts(power, base.re.dtype());
}

Complex atan2(Complex y, Complex x) { return over_i(log((x + times_i(y)) / sqrt(x * x + y * y))); }

}  // namespace

Complex apply_complex(Primitive op, Complex z) {
  switch (op) {
    case kNeg: return -z;
    case kSqrt: return sqrt(z);
    case kRsqrt: return rsqrt(z);
    case kCbrt: return cbrt(z);
    case kExp: return exp(z);
    case kExp2: return exp(scale(z, full_like(z.re, std::numbers::ln2)));
    case kExpm1: return expm1(z);
    case kLog: return log(z);
    case kLog2: return scale(log(z), full_like(z.re, std::numbers::log2e));
    case kLog1p: return log1p(z);
    case kLogistic: return logistic(z);
    case kSin: return over_i(spiral(kSinh, kCosh, times_i(z)));
    case kCos: return spiral(kCosh, kSinh, times_i(z));
    case kTan: return over_i(tanh(times_i(z)));
    case kTanh: return tanh(z);
    default: PRONGHORN_UNREACHABLE();
  }
}

Complex apply_complex(Primitive op, Complex z, Complex w) {
  switch (op) {
    case kAdd: return z + w;
    case kSub: return {z.re - w.re, z.im - w.im};
    case kMul: return z * w;
    case kDiv: return z / w;
    case kMin: return choose(compare_complex(kLt, w, z) | is_nan(w.re) | is_nan(w.im), w, z);
    case kMax: return choose(compare_complex(kLt, z, w) | is_nan(w.re) | is_nan(w.im), w, z);
    case kPow: return pow(z, w);
    case kAtan2: return atan2(z, w);
    default: PRONGHORN_UNREACHABLE();
  }
}

Tensor compare_complex(Primitive op, Complex z, Complex w) {
  if (op == kEq) return equal(z.re, w.re) & equal(z.im, w.im);
  if (op == kNe) return not_equal(z.re, w.re) | not_equal(z.im, w.im);
  return (z.re < w.re) | (equal(z.re, w.re) & apply(op, z.im, w.im));
}

Tensor modulus(Complex z) {
  const ScaledModulus size(z);
  return size.length * size.factor(-1);
}

}  // namespace pronghorn::transform
