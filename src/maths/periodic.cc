#include <array>
#include <cmath>
#include <numbers>

#include "maths/arithmetic.h"
#include "maths/coefficients.h"
#include "maths/formulas.h"

namespace pronghorn::maths {
namespace {

// pi / 2 as sums. Every term is positive, so that subtracting no multiple of it keeps a -0.
constexpr std::array kQuarterTurnF32 = {0x1.921fb4p+0, 0x1.4442d0p-24, 0x1.84698ap-48};
constexpr std::array kQuarterTurnF64 = {0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54,
                                        0x1.c1cd129024e09p-107};

// sin(x) or cos(x). They differ only in the last steps, so a loop that needs both shares the rest.
Tensor sinusoid(Primitive op, Tensor x) {
  const Nearest n(x, 2 / std::numbers::pi);
  Tensor r = x;
  for (const double term : is_f32(x) ? kQuarterTurnF32 : kQuarterTurnF64)
    r = fma(n.value, -term, r);
  const Tensor square = r * r;
  const Tensor sine = r * fma(square, polynomial(square, kSinF32, kSinF64), 1);
  const Tensor cosine = fma(square, polynomial(square, kCosF32, kCosF64), 1);

  // The exponent's bias is 3 modulo 4, and a cosine is a sine one quarter turn on.
  const Tensor quadrant = n.bits + (op == Primitive::kSin ? 1 : 2);
  const Tensor is_even = not_equal(n.bits & 1, 0);
  const Tensor magnitude =
      op == Primitive::kSin ? select(is_even, sine, cosine) : select(is_even, cosine, sine);
  const Tensor sign = (quadrant & 2) << (bit_width(x.dtype()) - 2);
  const Tensor is_huge = abs(x) > (is_f32(x) ? 0x1p17 : 0x1p40);
  return select(is_huge, apply(op, x), from_bits(bits_of(magnitude) ^ sign));
}

// The arcsine of |x|, or past a half that of sqrt((1 - |x|) / 2), which is half its arccosine.
struct SmallArcsine {
  explicit SmallArcsine(Tensor x) : is_halved(abs(x) > 0.5) {
    const Tensor square = select(is_halved, fma(abs(x), -0.5, 0.5), x * x);
    sine = select(is_halved, sqrt(square), abs(x));
    excess = sine * square * polynomial(square, kAsinF32, {});
  }

  // `quarters` of a turn plus `scale` times the angle. The large terms cancel first.
  Tensor added_to(Tensor quarters, Tensor scale) const {
    return fma(scale, sine, quarters * kQuarterTurnF32[0]) +
           fma(scale, excess, quarters * kQuarterTurnF32[1]);
  }

  Tensor is_halved;
  Tensor sine;
  Tensor excess;  // of the angle over its sine
};

}  // namespace

Tensor sin(Tensor x) { return sinusoid(Primitive::kSin, x); }
Tensor cos(Tensor x) { return sinusoid(Primitive::kCos, x); }

// SLEEF's loses the last bit of a subnormal argument.
Tensor tan(Tensor x) { return select(abs(x) > 0x1p-100, apply(Primitive::kTan, x), x); }

Tensor asin_f32(Tensor x) {
  const SmallArcsine angle(x);
  const Tensor from_the_top = angle.added_to(full_like(x, 1), full_like(x, -2));
  return with_sign_of(x, select(angle.is_halved, from_the_top, angle.sine + angle.excess));
}

Tensor acos_f32(Tensor x) {
  const SmallArcsine angle(x);
  const Tensor sign = with_sign_of(x, full_like(x, 1));
  return angle.added_to(select(angle.is_halved, 1 - sign, full_like(x, 1)),
                        select(angle.is_halved, 2 * sign, -sign));
}

// While the quotient's integers are exact, rounding can only make it one too large, and every step
// after that is exact.
Tensor rem(Tensor x, Tensor y) {
  const Tensor dividend = abs(x);
  const Tensor divisor = abs(y);
  const Tensor quotient = apply(Primitive::kFloor, dividend / divisor);
  const Tensor rest = fma(quotient, -divisor, dividend);
  const Tensor is_special =
      (quotient >= std::ldexp(1, mantissa_bits(x))) | equal(divisor, kInfinity);
  return select(is_special, x % y, with_sign_of(x, select(rest < 0, rest + divisor, rest)));
}

}  // namespace pronghorn::maths
