#pragma once

#include <limits>
#include <span>

#include "graph/ops.h"

// The steps that formulas are made of.
namespace pronghorn::maths {

using graph::Tensor;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline bool is_f32(Tensor x) { return x.dtype() == DType::kF32; }
inline int mantissa_bits(Tensor x) { return info(x.dtype()).mantissa_bits; }
inline int exponent_bias(Tensor x) { return (1 << (info(x.dtype()).exponent_bits - 1)) - 1; }

inline Tensor as_tensor(Tensor /*like*/, Tensor value) { return value; }
inline Tensor as_tensor(Tensor like, double value) { return full_like(like, value); }

template <typename Y, typename Z>
Tensor fma(Tensor x, Y y, Z z) {
  return apply(Primitive::kFma, x, as_tensor(x, y), as_tensor(x, z));
}
inline Tensor abs(Tensor x) { return apply(Primitive::kAbs, x); }
inline Tensor sqrt(Tensor x) { return apply(Primitive::kSqrt, x); }
inline Tensor with_sign_of(Tensor sign, Tensor x) { return apply(Primitive::kCopySign, x, sign); }

// One instruction each, unlike kMin and kMax. NaN stays NaN.
inline Tensor at_most(Tensor x, double high) { return select(high < x, full_like(x, high), x); }
inline Tensor at_least(Tensor x, double low) { return select(x < low, full_like(x, low), x); }

// A float's bits as a signed integer, and back.
inline Tensor bits_of(Tensor x) { return bitcast(x, dtype_of(kSigned, bit_width(x.dtype()))); }
inline Tensor from_bits(Tensor x) { return bitcast(x, dtype_of(kFloat, bit_width(x.dtype()))); }

// c[0] + c[1] x + ..., with the coefficients for x's type.
Tensor polynomial(Tensor x, std::span<const double> f32, std::span<const double> f64);

// The integer nearest to a product, found by adding a number so large that no fraction is left.
struct Nearest {
  Nearest(Tensor x, double factor);

  // 2^value, which must be a normal number.
  Tensor power_of_two() const { return from_bits(bits << mantissa_bits(value)); }

  Tensor value;
  // Its low bits are value + exponent_bias(value).
  Tensor bits;
};

}  // namespace pronghorn::maths
