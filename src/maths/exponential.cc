#include <array>
#include <numbers>

#include "maths/arithmetic.h"
#include "maths/coefficients.h"
#include "maths/formulas.h"
#include "maths/special_coefficients.h"

namespace pronghorn::maths {
namespace {

constexpr double kLn4 = 2 * std::numbers::ln2;

// Beyond these exp is zero, or twice the largest number.
Tensor above_underflow(Tensor x) { return at_least(x, is_f32(x) ? -110 : -760); }
Tensor below_overflow(Tensor x) { return at_most(x, is_f32(x) ? 95 : 720); }

// exp(x) = root^2 (1 + excess). Reducing by ln 4 rather than ln 2 takes one more coefficient, but
// the root is then always a normal number, so subnormal and infinite results need no more code.
struct Exponential {
  // The exact product n ln 4 matters only where the result is as sensitive to x as exp is.
  enum Reduction : bool { kRough, kExact };

  explicit Exponential(Tensor x, Reduction reduction = kExact) {
    const Nearest n(x, 1 / kLn4);
    Tensor r = fma(n.value, -kLn4, x);
    if (reduction == kExact) {
      r = fma(n.value, is_f32(x) ? 0x1.05c610p-28 : -0x1.abc9e3b39803fp-55, r);
    }
    excess = fma(r * r, polynomial(r, kExpm1F32, kExpm1F64), r);
    root = n.power_of_two();
  }

  Tensor value() const { return fma(excess, root, root) * root; }
  Tensor half() const { return fma(excess, root, root) * (root * 0.5); }
  // The bits of 2^a and 2^-a add up to twice those of 1.
  Tensor inverse_root() const { return from_bits(2 * bits_of(full_like(root, 1)) - bits_of(root)); }

  Tensor root;
  Tensor excess;
};

}  // namespace

Tensor exp(Tensor x) { return Exponential(below_overflow(above_underflow(x))).value(); }

// The integer part is taken in two halves, whose powers are both normal. It is exact at integers.
Tensor exp2(Tensor x) {
  const Tensor clamped = at_most(at_least(x, is_f32(x) ? -160 : -1100), is_f32(x) ? 140 : 1040);
  const Nearest half(clamped, 0.5);
  const Nearest rest(clamped - half.value, 1);
  const Tensor r = (clamped - half.value - rest.value) * std::numbers::ln2;
  const Tensor excess = fma(r * r, polynomial(r, kExpm1F32, kExpm1F64), r);
  return fma(excess, half.power_of_two(), half.power_of_two()) * rest.power_of_two();
}

Tensor expm1(Tensor x) {
  const Exponential e(below_overflow(at_least(x, -40)));
  return with_sign_of(x, fma(e.excess, e.root, e.root - e.inverse_root()) * e.root);
}

// exp(x) / (exp(x) + 1), with the root divided out so that nothing overflows.
Tensor logistic(Tensor x) {
  const Exponential e(at_most(above_underflow(x), 40));
  const Tensor scaled = fma(e.excess, e.root, e.root);
  return scaled / (scaled + e.inverse_root());
}

Tensor sinh(Tensor x) {
  const Tensor a = abs(x);
  const Tensor half = Exponential(below_overflow(a)).half();
  const Tensor square = a * a;
  const Tensor near_zero = fma(a * square, polynomial(square, kSinhF32, kSinhF64), a);
  return with_sign_of(x, select(a < 1.5, near_zero, half - 0.25 / half));
}

Tensor cosh(Tensor x) {
  const Tensor half = Exponential(below_overflow(abs(x))).half();
  return half + 0.25 / half;
}

// For |x| = n ln(2) / 2 + h, the addition formula with tanh(|x| - h) = (2^n - 1) / (2^n + 1) and
// tanh(h) = h / (1 + q). The denominator is the numerator plus a positive rest, so that their
// errors cancel as the result nears 1, which it never exceeds.
Tensor tanh(Tensor x) {
  const Tensor a = at_most(abs(x), is_f32(x) ? 10 : 20);
  const Nearest n(a, 4 / kLn4);
  const Tensor h = fma(n.value, -kLn4 / 4, a);
  const Tensor q = h * h * polynomial(h * h, kCothF32, kCothF64);
  const Tensor below = fma(n.power_of_two(), 0.5, -0.5);
  const Tensor above = fma(n.power_of_two(), 0.5, 0.5);
  const Tensor numerator = fma(below, q, fma(above, h, below));
  return with_sign_of(x, numerator / (numerator + (q - h) + 1));
}

Tensor erf_f32(Tensor x) {
  const Tensor a = at_most(abs(x), 4);
  const Tensor log_erfc = fma(-a, polynomial(a, kErfF32, {}), -a);
  const auto [root, excess] = Exponential(log_erfc, Exponential::kRough);
  const Tensor scale = root * root;
  return with_sign_of(x, fma(excess, scale, scale - 1));
}

// Its Taylor series near zero, and 1 - erfc where that cancels little.
Tensor erf_f64(Tensor x) {
  std::array<double, 14> series = {0.12837916709551257};  // of erf(x) / x - 1
  double term = 2 * std::numbers::inv_sqrtpi;
  for (int n = 1; n < std::ssize(series); ++n) {
    term /= -n;
    series[n] = term / (2 * n + 1);
  }
  const Tensor a = at_most(abs(x), 6);
  const Tensor scaled = polynomial((a - 4) / (a + 4), {}, kErfcF64) / fma(a, 2, 1);
  const Tensor far = fma(-scaled, Exponential(-(a * a), Exponential::kRough).value(), 1);
  return select(a < 0.75, fma(x, polynomial(x * x, {}, series), x), with_sign_of(x, far));
}

}  // namespace pronghorn::maths
