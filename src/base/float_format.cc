#include "base/float_format.h"

#include <cmath>
#include <limits>

#include "base/error.h"

namespace pronghorn {

FloatFormat::FloatFormat(DType dtype)
    : mantissa_bits(info(dtype).mantissa_bits), bias((1 << info(dtype).exponent_bits) / 2 - 1) {
  PRONGHORN_CHECK(is_float(dtype) && bit_width(dtype) <= 16);
  const uint64_t all_ones = (uint64_t{1} << (info(dtype).exponent_bits + mantissa_bits)) - 1;
  sign_bit = dtype == DType::kF8E8M0FNU ? 0 : all_ones + 1;
  switch (dtype) {
    case DType::kF8E4M3FNUZ:
    case DType::kF8E5M2FNUZ:
    case DType::kF8E4M3B11FNUZ:
      bias = dtype == DType::kF8E4M3B11FNUZ ? 11 : bias + 1;
      has_negative_zero = false;
      [[fallthrough]];
    case DType::kF4E2M1FN:
      largest = all_ones;
      nan = sign_bit;
      break;
    case DType::kF8E4M3FN:
    case DType::kF8E8M0FNU:
      largest = all_ones - 1;
      nan = all_ones;
      break;
    default:
      has_infinity = true;
      largest = all_ones - (uint64_t{1} << mantissa_bits);
      nan = largest + 1 + (uint64_t{1} << (mantissa_bits - 1));
  }
}

double FloatFormat::decode(uint64_t bits) const {
  using Limits = std::numeric_limits<double>;
  if (!has_negative_zero && bits == nan) return Limits::quiet_NaN();
  const uint64_t magnitude = bits & ~sign_bit;
  const double sign = magnitude == bits ? 1 : -1;
  if (magnitude > largest) {
    const bool is_infinite = has_infinity && magnitude == largest + 1;
    return std::copysign(is_infinite ? Limits::infinity() : Limits::quiet_NaN(), sign);
  }
  const uint64_t one = uint64_t{1} << mantissa_bits;
  const bool is_subnormal = magnitude < one && sign_bit != 0;
  const int exponent = is_subnormal ? 1 : static_cast<int>(magnitude / one);
  const uint64_t significand = magnitude % one + (is_subnormal ? 0 : one);
  return sign * std::ldexp(static_cast<double>(significand), exponent - bias - mantissa_bits);
}

}  // namespace pronghorn
