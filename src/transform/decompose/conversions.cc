#include "transform/decompose/conversions.h"

#include <cmath>
#include <limits>

#include "base/float_format.h"

namespace pronghorn::transform {
namespace {

using enum Primitive;
using graph::Tensor;

// An unsigned constant of x's type. A double cannot hold every u64.
Tensor pattern(Tensor x, uint64_t bits) { return constant(*x.builder, Scalar{x.dtype(), bits}); }

int exponent_bias(DType dtype) { return (1 << (info(dtype).exponent_bits - 1)) - 1; }

Tensor decode_float(Tensor stored, const FloatFormat& format) {
  using Limits = std::numeric_limits<double>;
  constexpr DTypeInfo kSingle = info(DType::kF32);
  const Tensor code = convert(stored, DType::kU32);
  const Tensor magnitude = code & ~pattern(code, format.sign_bit);
  const Tensor rebiased =
      magnitude + ((exponent_bias(DType::kF32) - format.bias) << format.mantissa_bits);
  Tensor value = bitcast(rebiased << (kSingle.mantissa_bits - format.mantissa_bits), DType::kF32);
  const auto replace_if = [&](Tensor condition, double special) {
    value = select(condition, full_like(value, special), value);
  };
  if (format.sign_bit == 0) {
    replace_if(equal(code, 0), format.decode(0));  // which is subnormal in f32
  } else {
    const Tensor subnormal =
        convert(bitcast(magnitude, DType::kS32), DType::kF32) * format.decode(1);
    value = select(magnitude < (1 << format.mantissa_bits), subnormal, value);
  }
  replace_if(magnitude > format.largest, Limits::quiet_NaN());
  if (format.has_infinity) replace_if(equal(magnitude, format.largest + 1), Limits::infinity());
  value = select(equal(code, magnitude), value, -value);
  if (!format.has_negative_zero) replace_if(equal(code, format.nan), Limits::quiet_NaN());
  return value;
}

// Rounds an f32 or f64 once, to nearest even. The result has x's width.
Tensor encode_float(Tensor x, const FloatFormat& format) {
  const DTypeInfo& wide = info(x.dtype());
  const DType integer = dtype_of(kUnsigned, wide.bits);
  const Tensor size = apply(kAbs, x);
  const Tensor bits = bitcast(size, integer);

  const int dropped = wide.mantissa_bits - format.mantissa_bits;
  // With no mantissa, the last bit kept is the implicit 1.
  const Tensor is_odd = format.mantissa_bits == 0 ? pattern(bits, 1) : (bits >> dropped) & 1;
  const Tensor rounded =
      (bits + pattern(bits, (uint64_t{1} << (dropped - 1)) - 1) + is_odd) >> dropped;
  const Tensor normal =
      rounded - ((exponent_bias(x.dtype()) - format.bias) << format.mantissa_bits);

  const Tensor nan = pattern(bits, format.nan);
  const double least_normal = std::ldexp(1, 1 - format.bias);
  if (format.sign_bit == 0) {
    const Tensor code =
        select(x < least_normal, convert(x >= 0.75 * least_normal, integer), normal);
    return select((x > 0) & (code <= format.largest), code, nan);
  }

  // Adding a number whose last place is the least subnormal lets the hardware do the rounding.
  const Tensor anchor = full_like(x, std::ldexp(format.decode(1), wide.mantissa_bits));
  const Tensor subnormal = bitcast(size + anchor, integer) - bitcast(anchor, integer);
  const Tensor magnitude = select(size < least_normal, subnormal, normal);

  const bool saturates = format.has_negative_zero && format.nan == format.sign_bit;
  const Tensor overflow = pattern(bits, saturates ? format.largest : format.largest + 1);
  const Tensor code = select(not_equal(x, x), nan, min(magnitude, overflow));
  const Tensor is_negative = not_equal(bitcast(x, integer), bits);
  const Tensor has_sign = format.has_negative_zero ? is_negative : is_negative & not_equal(code, 0);
  return select(has_sign, code | format.sign_bit, code);
}

Tensor float_to_storage(Tensor x, DType dtype) {
  if (x.dtype() != DType::kF64) x = convert(x, DType::kF32);
  const bool is_constant = splat_value(x.builder->function(), x).has_value();
  if (is_half(dtype) && x.dtype() == DType::kF32 && !is_constant) return convert(x, dtype);
  const Tensor code = encode_float(x, FloatFormat(dtype));
  return bitcast(convert(code, is_half(dtype) ? DType::kU16 : DType::kU8), storage_dtype(dtype));
}

// Integers wrap and floats saturate, as they do on the way to a native integer.
Tensor integer_to_storage(Tensor x, DType dtype) {
  const int mask = (1 << bit_width(dtype)) - 1;
  Tensor byte = convert(x, computing_dtype(dtype));
  if (is_float(x.dtype())) {
    byte = is_signed(dtype) ? min(max(byte, -1 - mask / 2), mask / 2) : min(byte, mask);
  }
  return bitcast(byte, DType::kU8) & mask;
}

}  // namespace

Tensor from_storage(Tensor stored, DType dtype) {
  if (is_native(dtype) || is_unsigned(dtype)) return stored;
  if (is_signed(dtype)) {
    const int sign = 1 << (bit_width(dtype) - 1);
    return bitcast((stored ^ sign) - sign, DType::kS8);
  }
  if (const std::optional<Scalar> known = splat_value(stored.builder->function(), stored)) {
    return full(*stored.builder, {DType::kF32, stored.shape()},
                FloatFormat(dtype).decode(known->bits));
  }
  return is_half(dtype) ? convert(stored, DType::kF32) : decode_float(stored, FloatFormat(dtype));
}

Tensor to_storage(Tensor x, DType dtype) {
  if (is_native(dtype)) return convert(x, dtype);
  return is_float(dtype) ? float_to_storage(x, dtype) : integer_to_storage(x, dtype);
}

}  // namespace pronghorn::transform
