#include "stablehlo/import/float_bits.h"

#include "base/error.h"

namespace pronghorn::stablehlo {

using graph::Tensor;

Tensor total_order_key(Tensor x) {
  // The 8-bit formats disagree about where the sign and NaN are.
  if (bit_width(x.dtype()) <= 8) x = convert(x, DType::kF32);
  const int width = bit_width(x.dtype());
  const Tensor bits = bitcast(x, dtype_of(kSigned, width));
  const Tensor sign = apply(Primitive::kShiftRightArithmetic, bits, full_like(bits, width - 1));
  return bits ^ (sign >> 1);
}

Tensor next_after(Tensor x, Tensor y) {
  require(is_float(x.dtype()), "it takes floats");
  const int width = bit_width(x.dtype());
  const Tensor bits = bitcast(x, dtype_of(kUnsigned, width));
  const Tensor sign = convert(y < 0, bits.dtype()) << (width - 1);
  const Tensor step = select(equal(x < y, x > 0), bits + 1, bits - 1);
  const Tensor next = bitcast(select(equal(x, 0), sign | 1, step), x.dtype());
  return select((x < y) | (x > y), next, select(equal(x, x), y, x));
}

Tensor reduce_precision(Tensor x, int64_t exponent_bits, int64_t mantissa_bits) {
  require(is_float(x.dtype()) && exponent_bits >= 1 && mantissa_bits >= 0,
          "it needs floats, and a format with an exponent");
  const DTypeInfo& format = info(x.dtype());
  if (exponent_bits >= format.exponent_bits && mantissa_bits >= format.mantissa_bits) return x;
  if (format.bits <= 8) {
    return convert(reduce_precision(convert(x, DType::kF32), exponent_bits, mantissa_bits),
                   x.dtype());
  }

  const DType integer = dtype_of(kUnsigned, format.bits);
  const auto pattern = [&](uint64_t bits) { return constant(*x.builder, Scalar{integer, bits}); };
  const auto ones = [](int64_t count) { return (uint64_t{1} << count) - 1; };
  Tensor bits = bitcast(x, integer);

  if (const int64_t dropped = format.mantissa_bits - mantissa_bits; dropped > 0) {
    const Tensor is_odd = (bits >> dropped) & 1;
    bits = (bits + pattern(ones(dropped - 1)) + is_odd) & ~pattern(ones(dropped));
  }
  if (exponent_bits < format.exponent_bits) {
    const uint64_t bias = ones(format.exponent_bits - 1);
    const uint64_t reach = ones(exponent_bits - 1);
    const Tensor infinity = pattern(ones(format.exponent_bits) << format.mantissa_bits);
    const Tensor exponent = bits & infinity;
    const Tensor sign = bits & pattern(uint64_t{1} << (format.bits - 1));
    bits =
        select(exponent > pattern((bias + reach) << format.mantissa_bits), sign | infinity, bits);
    bits = select(exponent <= pattern((bias - reach) << format.mantissa_bits), sign, bits);
  }
  return select(not_equal(x, x), x, bitcast(bits, x.dtype()));
}

}  // namespace pronghorn::stablehlo
