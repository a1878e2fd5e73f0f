#include "base/primitive.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/float_format.h"

namespace pronghorn {
namespace {

using enum Primitive;

uint64_t all_ones(DType dtype) { return ~uint64_t{0} >> (64 - bit_width(dtype)); }
Scalar of_bits(DType dtype, uint64_t bits) { return {dtype, bits & all_ones(dtype)}; }
Scalar of_bool(bool value) { return {DType::kBool, value ? 1U : 0U}; }

int64_t sign_extended(Scalar x) {
  const int unused = 64 - bit_width(x.dtype);
  return static_cast<int64_t>(x.bits << unused) >> unused;
}

Scalar convert(DType to, Scalar x) {
  if (to == DType::kBool) return of_bool(is_float(x.dtype) ? x.to_double() != 0 : x.bits != 0);
  if (!is_float(x.dtype)) {
    if (x.dtype != DType::kU64 || !is_float(to)) return Scalar::of_int(to, x.to_int());
    return Scalar::of_double(
        to, to == DType::kF32 ? static_cast<float>(x.bits) : static_cast<double>(x.bits));
  }
  const double value = x.to_double();
  if (is_float(to)) return Scalar::of_double(to, value);
  if (std::isnan(value)) return {to, 0};
  if (value <= Scalar::lowest(to).to_double()) return Scalar::lowest(to);
  if (value >= Scalar::highest(to).to_double()) return Scalar::highest(to);
  return value < 0 ? Scalar::of_int(to, static_cast<int64_t>(value))
                   : of_bits(to, static_cast<uint64_t>(value));
}

std::optional<Scalar> fold_integer(Primitive op, Scalar x, Scalar y) {
  const DType dtype = x.dtype;
  const uint64_t a = x.bits;
  const uint64_t b = y.bits;
  const uint64_t width = bit_width(dtype);
  const bool less = is_signed(dtype) ? x.to_int() < y.to_int() : a < b;
  const bool by_minus_one = is_signed(dtype) && y.to_int() == -1;
  switch (op) {
    case kAdd: return of_bits(dtype, a + b);
    case kSub: return of_bits(dtype, a - b);
    case kMul: return of_bits(dtype, a * b);
    case kDiv:
      if (b == 0) return of_bits(dtype, all_ones(dtype));
      if (by_minus_one) return of_bits(dtype, -a);
      return of_bits(dtype, is_signed(dtype) ? x.to_int() / y.to_int() : a / b);
    case kRem:
      if (b == 0) return x;
      if (by_minus_one) return of_bits(dtype, 0);
      return of_bits(dtype, is_signed(dtype) ? x.to_int() % y.to_int() : a % b);
    case kNeg: return of_bits(dtype, -a);
    case kAbs: return of_bits(dtype, x.to_int() < 0 ? -a : a);
    case kMin: return less ? x : y;
    case kMax: return less ? y : x;
    case kAnd: return of_bits(dtype, a & b);
    case kOr: return of_bits(dtype, a | b);
    case kXor: return of_bits(dtype, a ^ b);
    case kNot: return of_bits(dtype, ~a);
    case kShiftLeft: return of_bits(dtype, b < width ? a << b : 0);
    case kShiftRightLogical: return of_bits(dtype, b < width ? a >> b : 0);
    case kShiftRightArithmetic: return of_bits(dtype, sign_extended(x) >> std::min(b, width - 1));
    case kPopCount: return of_bits(dtype, std::popcount(a));
    case kLeadingZeros: return of_bits(dtype, width - std::bit_width(a));
    case kEq: return of_bool(a == b);
    case kNe: return of_bool(a != b);
    case kLt: return of_bool(less);
    case kLe: return of_bool(less || a == b);
    default: return std::nullopt;
  }
}

template <typename T>
std::optional<Scalar> fold_float(Primitive op, std::span<const Scalar> operands) {
  const auto operand = [&](size_t i) {
    return static_cast<T>(operands[std::min(i, operands.size() - 1)].to_double());
  };
  const DType dtype = operands[0].dtype;
  const auto number = [&](T value) { return Scalar::of_double(dtype, value); };
  const uint64_t sign = uint64_t{1} << (bit_width(dtype) - 1);
  const T a = operand(0);
  const T b = operand(1);
  switch (op) {
    case kAdd: return number(a + b);
    case kSub: return number(a - b);
    case kMul: return number(a * b);
    case kDiv: return number(a / b);
    case kRem: return number(std::fmod(a, b));
    case kFma:
    case kMulAdd: return number(std::fma(a, b, operand(2)));
    case kNeg: return Scalar{dtype, operands[0].bits ^ sign};
    case kAbs: return Scalar{dtype, operands[0].bits & ~sign};
    case kCopySign: return Scalar{dtype, (operands[0].bits & ~sign) | (operands[1].bits & sign)};
    case kMin:
    case kMax: {
      if (std::isunordered(a, b)) return number(a + b);
      const bool less = a < b || (a == b && std::signbit(a));
      return number(less == (op == kMin) ? a : b);
    }
    case kEq: return of_bool(a == b);
    case kNe: return of_bool(a != b);
    case kLt: return of_bool(a < b);
    case kLe: return of_bool(a <= b);
    case kFloor: return number(std::floor(a));
    case kCeil: return number(std::ceil(a));
    case kRoundEven: return number(std::nearbyint(a));
    case kSqrt: return number(std::sqrt(a));
    default: return std::nullopt;
  }
}

}  // namespace

DType result_dtype(Primitive op, DType operand) {
  if (is_comparison(op)) return DType::kBool;
  if (op == kComplex) return operand == DType::kF64 ? DType::kC128 : DType::kC64;
  return op == kReal || op == kImag || op == kAbs ? real_dtype(operand) : operand;
}

Scalar Scalar::of_int(DType dtype, int64_t value) {
  if (dtype == DType::kF32) return of_double(dtype, static_cast<float>(value));
  if (is_float(dtype)) return of_double(dtype, static_cast<double>(value));
  return of_bits(dtype, value);
}

Scalar Scalar::of_double(DType dtype, double value) {
  if (dtype == DType::kF64) return {dtype, std::bit_cast<uint64_t>(value)};
  if (dtype == DType::kF32) return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
  PRONGHORN_CHECK(info(dtype).kind & kBits);
  return of_bits(dtype, static_cast<int64_t>(value));
}

Scalar Scalar::lowest(DType dtype) {
  if (is_float(dtype)) return of_double(dtype, -std::numeric_limits<double>::infinity());
  return {dtype, is_signed(dtype) ? all_ones(dtype) / 2 + 1 : 0};
}

Scalar Scalar::highest(DType dtype) {
  if (is_float(dtype)) return of_double(dtype, std::numeric_limits<double>::infinity());
  return {dtype, is_signed(dtype) ? all_ones(dtype) / 2 : all_ones(dtype)};
}

int64_t Scalar::to_int() const {
  return is_signed(dtype) ? sign_extended(*this) : static_cast<int64_t>(bits);
}

double Scalar::to_double() const {
  if (dtype == DType::kF64) return std::bit_cast<double>(bits);
  if (dtype == DType::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (is_float(dtype)) return FloatFormat(dtype).decode(bits);
  return is_signed(dtype) ? static_cast<double>(to_int()) : static_cast<double>(bits);
}

std::string to_string(Scalar value) {
  if (!is_float(value.dtype)) return std::to_string(value.to_int());
  return is_native(value.dtype) ? fmt::format("{}", value.to_double())
                                : fmt::format("{:#x}", value.bits);
}

std::optional<Scalar> fold(Primitive op, DType result, std::span<const Scalar> operands) {
  const DType dtype = operands.back().dtype;
  if (op == kSelect) return operands[operands[0].bits != 0 ? 1 : 2];
  if (op == kBitcast) return Scalar{result, operands[0].bits};
  if (!is_native(dtype) || !is_native(result)) return std::nullopt;
  if (op == kConvert) return convert(result, operands[0]);
  if (dtype == DType::kF32) return fold_float<float>(op, operands);
  if (dtype == DType::kF64) return fold_float<double>(op, operands);
  return fold_integer(op, operands.front(), operands.back());
}

std::optional<Scalar> right_identity(Primitive op, DType dtype) {
  if (!is_native(dtype)) return std::nullopt;
  switch (op) {
    case kAdd: return Scalar::of_double(dtype, -0.0);
    case kSub:
    case kOr:
    case kXor:
    case kShiftLeft:
    case kShiftRightLogical:
    case kShiftRightArithmetic: return Scalar{dtype, 0};
    case kMul:
    case kDiv: return Scalar::of_int(dtype, 1);
    case kAnd: return Scalar{dtype, all_ones(dtype)};
    case kMin: return Scalar::highest(dtype);
    case kMax: return Scalar::lowest(dtype);
    default: return std::nullopt;
  }
}

}  // namespace pronghorn
