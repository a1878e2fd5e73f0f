#include "maths/complex_trigonometry.h"

#include <cmath>
#include <numbers>

#include "base/error.h"
#include "maths/arithmetic.h"

namespace pronghorn::maths {
namespace {

using enum Primitive;

struct Parts {
  Parts(Tensor real, Tensor imaginary) : x(real), y(imaginary) {}
  explicit Parts(Tensor z) : Parts(apply(kReal, z), apply(kImag, z)) {}

  Tensor joined() const { return apply(kComplex, x, y); }
  Parts times_i() const { return {-y, x}; }
  Parts over_i() const { return {y, -x}; }
  // Whether 1 vanishes beside it.
  Tensor is_huge() const {
    const double limit = std::ldexp(1, mantissa_bits(x));
    return (abs(x) > limit) | (abs(y) > limit);
  }

  Tensor x, y;
};

Tensor angle(Tensor y, Tensor x) { return apply(kAtan2, y, x); }

// Kahan's formulas, from "Branch cuts for complex elementary functions".
struct InverseSine {
  explicit InverseSine(Parts z) {
    const Parts below(sqrt(Parts(1 - z.x, -z.y).joined()));
    const Parts above(sqrt(Parts(1 + z.x, z.y).joined()));
    const Tensor huge = z.is_huge();
    sine = angle(z.x, select(huge, abs(z.y), below.x * above.x - below.y * above.y));
    cosine = select(huge, angle(abs(z.y), z.x), 2 * angle(below.x, above.x));
    const Tensor logarithm = apply(kReal, apply(kLog, z.joined())) + std::numbers::ln2;
    const Tensor moderate = apply(kAsinh, below.x * above.y - below.y * above.x);
    imaginary = with_sign_of(z.y, select(huge, logarithm, moderate));
  }

  Tensor sine;       // the real part of asin
  Tensor cosine;     // that of acos
  Tensor imaginary;  // of asin, and negated of acos
};

Parts asin(Parts z) {
  const InverseSine inverse(z);
  return {inverse.sine, inverse.imaginary};
}

Parts atanh(Parts z) {
  const Tensor x = abs(z.x);
  const Tensor distance = apply(kAbs, Parts(1 - x, z.y).joined());
  const Tensor near_pole = 0.5 * (std::numbers::ln2 - apply(kLog, distance));
  const Tensor moderate = 0.25 * apply(kLog1p, 4 * (x / distance) / distance);
  const Tensor real = select(distance < std::ldexp(1, -mantissa_bits(x)), near_pole,
                             select(equal(distance, kInfinity), full_like(x, 0), moderate));
  const Tensor imaginary = select(z.is_huge() & equal(z.y, z.y), full_like(x, std::numbers::pi / 2),
                                  0.5 * angle(2 * z.y, (1 - x) * (1 + x) - z.y * z.y));
  return {with_sign_of(z.x, real), with_sign_of(z.y, imaginary)};
}

// A product in which an exact zero wins over infinity and NaN.
Tensor scaled(Tensor hyperbolic, Tensor circular) {
  const Tensor product = hyperbolic * circular;
  const Tensor has_zero = equal(hyperbolic, 0) | equal(circular, 0);
  return select(has_zero & not_equal(product, product), full_like(product, 0), product);
}

Parts hyperbolic(Primitive first, Primitive second, Parts z) {
  return {scaled(apply(first, z.x), apply(kCos, z.y)),
          scaled(apply(second, z.x), apply(kSin, z.y))};
}

Parts evaluate(Primitive op, Parts z) {
  switch (op) {
    case kSinh: return hyperbolic(kSinh, kCosh, z);
    case kCosh: return hyperbolic(kCosh, kSinh, z);
    case kAsin: return asin(z);
    case kAsinh: return asin(z.over_i()).times_i();
    case kAtanh: return atanh(z);
    case kAcos: {
      const InverseSine inverse(z);
      return {inverse.cosine, -inverse.imaginary};
    }
    case kAcosh: {
      const InverseSine inverse(z);
      return {abs(inverse.imaginary), with_sign_of(z.y, inverse.cosine)};
    }
    default: fail(Code::kInvalidArgument, "{} takes no complex numbers", info(op).name);
  }
}

}  // namespace

Tensor apply_to_complex(Primitive op, Tensor z) { return evaluate(op, Parts(z)).joined(); }

Tensor complex_atan(Tensor z) { return atanh(Parts(z).times_i()).over_i().joined(); }

}  // namespace pronghorn::maths
