// Operations that treat each element alone.

#include <array>
#include <limits>

#include "stablehlo/enumerators.h"
#include "stablehlo/import/float_bits.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;

// Arithmetic on booleans is logic.
Tensor arithmetic(Primitive op, Tensor x, Tensor y) {
  if (x.dtype() == DType::kBool) {
    if (op == kAdd || op == kMax) op = kOr;
    if (op == kMul || op == kMin) op = kAnd;
  }
  return apply(op, x, y);
}

template <Primitive primitive>
Tensors lower_primitive(Instruction& op) {
  if constexpr (info(primitive).arity == 1) return {apply(primitive, op.operand(0))};
  return {arithmetic(primitive, op.operand(0), op.operand(1))};
}

Tensors lower_select(Instruction& op) {
  return {select(op.operand(0), op.operand(1), op.operand(2))};
}

Tensors lower_fma(Instruction& op) {
  return {apply(kFma, op.operand(0), op.operand(1), op.operand(2))};
}

Tensors lower_clamp(Instruction& op) {
  return {arithmetic(kMin, arithmetic(kMax, op.operand(1), op.operand(0)), op.operand(2))};
}

Tensors lower_convert(Instruction& op) { return {convert(op.operand(0), op.result_dtype())}; }

Tensors lower_map(Instruction& op) { return map_elements(*op.scalar_region(0), op.operands()); }

Tensors lower_compare(Instruction& op) {
  Tensor x = op.operand(0);
  Tensor y = op.operand(1);
  const auto type = op.attributes().enumerator<ComparisonType>("compare_type");
  if (type == ComparisonType::kTotalOrder && is_float(x.dtype())) {
    require(y.dtype() == x.dtype(), "its operands have different types");
    x = total_order_key(x);
    y = total_order_key(y);
  }
  switch (op.attributes().enumerator<ComparisonDirection>("comparison_direction")) {
    case ComparisonDirection::kEq: return {equal(x, y)};
    case ComparisonDirection::kNe: return {not_equal(x, y)};
    case ComparisonDirection::kGe: return {x >= y};
    case ComparisonDirection::kGt: return {x > y};
    case ComparisonDirection::kLe: return {x <= y};
    case ComparisonDirection::kLt: return {x < y};
    default: fail(Code::kInvalidArgument, "its direction is unknown");
  }
}

Tensors lower_real(Instruction& op) { return {real_part(op.operand(0))}; }

Tensors lower_imag(Instruction& op) {
  const Tensor x = op.operand(0);
  return {is_complex(x.dtype()) ? apply(kImag, x) : full_like(x, 0)};
}

Tensors lower_is_finite(Instruction& op) {
  return {apply(kAbs, widened(op.operand(0))) < std::numeric_limits<double>::infinity()};
}

Tensor complex_sign(Tensor z) {
  const Tensor length = apply(kAbs, z);
  const Tensor unit = apply(kComplex, apply(kReal, z) / length, apply(kImag, z) / length);
  return select(equal(length, 0), z, unit);
}

Tensors lower_sign(Instruction& op) {
  const DType dtype = op.operand(0).dtype();
  const Tensor x = widened(op.operand(0));
  if (is_complex(dtype)) return {complex_sign(x)};
  if (!is_float(dtype)) return {convert(min(is_signed(dtype) ? max(x, -1) : x, 1), dtype)};
  return {convert(select(apply(kAbs, x) > 0, apply(kCopySign, full_like(x, 1), x), x), dtype)};
}

// Adding a half and flooring would round 0.49999997 up.
Tensors lower_round_away(Instruction& op) {
  const Tensor x = widened(op.operand(0));
  const Tensor magnitude = apply(kAbs, x);
  const Tensor below = apply(kFloor, magnitude);
  const Tensor rounded = select(magnitude - below >= 0.5, below + 1, below);
  return {convert(apply(kCopySign, rounded, x), op.operand(0).dtype())};
}

// By squaring, modulo the type's range. A negative exponent truncates 1 / x^n.
Tensor integer_power(Tensor base, Tensor exponent) {
  Tensor power = full_like(base, 1);
  Tensor square = base;
  for (int bit = 0; bit < bit_width(base.dtype()); ++bit) {
    power = select(equal((exponent >> bit) & 1, 0), power, power * square);
    square = square * square;
  }
  if (is_unsigned(base.dtype())) return power;
  const Tensor vanishes = (exponent < 0) & not_equal(apply(kAbs, base), 1);
  return select(vanishes, full_like(base, 0), power);
}

Tensors lower_power(Instruction& op) {
  const Tensor x = op.operand(0);
  return {is_integer(x.dtype()) ? integer_power(x, op.operand(1)) : apply(kPow, x, op.operand(1))};
}

Tensors lower_reduce_precision(Instruction& op) {
  return {reduce_precision(op.operand(0), op.attributes().integer("exponent_bits"),
                           op.attributes().integer("mantissa_bits"))};
}

// Unsigned integers of the same bits, and back.
Tensor to_bits(Tensor x) {
  return x.dtype() == DType::kBool ? x : bitcast(x, dtype_of(kUnsigned, bit_width(x.dtype())));
}

Tensor from_bits(Tensor bits, DType dtype) {
  if (dtype == DType::kBool) return not_equal(bits & 1, 0);
  return bitcast(convert(bits, dtype_of(kUnsigned, bit_width(dtype))), dtype);
}

// The narrower side has a further last axis, least significant piece first.
Tensor bitcast_real(Tensor x, DType to) {
  const int from_width = bit_width(x.dtype());
  const int to_width = bit_width(to);
  if (from_width == to_width) return bitcast(x, to);

  const Tensor bits = to_bits(x);
  if (from_width > to_width) {
    const Dims shape = join(x.shape(), {{from_width / to_width}});
    const Tensor shifts = iota(*x.builder, {bits.dtype(), shape}, x.rank()) * to_width;
    return from_bits(broadcast(bits, shape, sequence(x.rank())) >> shifts, to);
  }
  const int pieces = to_width / from_width;
  require(x.rank() > 0 && x.shape().back() == pieces, "its last axis must have {} pieces", pieces);
  const auto piece = [&](int i) {
    const Tensor wide = convert(index_axis(bits, x.rank() - 1, i), dtype_of(kUnsigned, to_width));
    return wide << (i * from_width);
  };
  Tensor whole = piece(0);
  for (int i = 1; i < pieces; ++i) whole = whole | piece(i);
  return bitcast(whole, to);
}

Tensors lower_bitcast(Instruction& op) {
  const Tensor x = op.operand(0);
  const DType to = op.result_dtype();
  if (x.dtype() == to) return {x};
  require(is_complex(x.dtype()) == is_complex(to), "both of its types must be complex, or neither");
  if (!is_complex(to)) return {bitcast_real(x, to)};
  const Tensor parts =
      bitcast_real(graph::stack({{apply(kReal, x), apply(kImag, x)}}, x.rank()), real_dtype(to));
  const int64_t last = parts.rank() - 1;
  require(last >= 0 && parts.extent(last) == 2, "its last axis must have 2 pieces");
  return {apply(kComplex, index_axis(parts, last, 0), index_axis(parts, last, 1))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.abs", lower_primitive<kAbs>},
    {"stablehlo.add", lower_primitive<kAdd>},
    {"stablehlo.and", lower_primitive<kAnd>},
    {"stablehlo.atan2", lower_primitive<kAtan2>},
    {"stablehlo.bitcast_convert", lower_bitcast},
    {"stablehlo.cbrt", lower_primitive<kCbrt>},
    {"stablehlo.ceil", lower_primitive<kCeil>},
    {"stablehlo.clamp", lower_clamp},
    {"stablehlo.compare", lower_compare},
    {"stablehlo.complex", lower_primitive<kComplex>},
    {"stablehlo.convert", lower_convert},
    {"stablehlo.cosine", lower_primitive<kCos>},
    {"stablehlo.count_leading_zeros", lower_primitive<kLeadingZeros>},
    {"stablehlo.divide", lower_primitive<kDiv>},
    {"stablehlo.exp2", lower_primitive<kExp2>},
    {"stablehlo.exponential", lower_primitive<kExp>},
    {"stablehlo.exponential_minus_one", lower_primitive<kExpm1>},
    {"stablehlo.floor", lower_primitive<kFloor>},
    {"stablehlo.fma", lower_fma},
    {"stablehlo.imag", lower_imag},
    {"stablehlo.is_finite", lower_is_finite},
    {"stablehlo.log", lower_primitive<kLog>},
    {"stablehlo.log2", lower_primitive<kLog2>},
    {"stablehlo.log_plus_one", lower_primitive<kLog1p>},
    {"stablehlo.logistic", lower_primitive<kLogistic>},
    {"stablehlo.map", lower_map},
    {"stablehlo.maximum", lower_primitive<kMax>},
    {"stablehlo.minimum", lower_primitive<kMin>},
    {"stablehlo.multiply", lower_primitive<kMul>},
    {"stablehlo.negate", lower_primitive<kNeg>},
    {"stablehlo.not", lower_primitive<kNot>},
    {"stablehlo.or", lower_primitive<kOr>},
    {"stablehlo.popcnt", lower_primitive<kPopCount>},
    {"stablehlo.power", lower_power},
    {"stablehlo.real", lower_real},
    {"stablehlo.reduce_precision", lower_reduce_precision},
    {"stablehlo.remainder", lower_primitive<kRem>},
    {"stablehlo.round_nearest_afz", lower_round_away},
    {"stablehlo.round_nearest_even", lower_primitive<kRoundEven>},
    {"stablehlo.rsqrt", lower_primitive<kRsqrt>},
    {"stablehlo.select", lower_select},
    {"stablehlo.shift_left", lower_primitive<kShiftLeft>},
    {"stablehlo.shift_right_arithmetic", lower_primitive<kShiftRightArithmetic>},
    {"stablehlo.shift_right_logical", lower_primitive<kShiftRightLogical>},
    {"stablehlo.sign", lower_sign},
    {"stablehlo.sine", lower_primitive<kSin>},
    {"stablehlo.sqrt", lower_primitive<kSqrt>},
    {"stablehlo.subtract", lower_primitive<kSub>},
    {"stablehlo.tan", lower_primitive<kTan>},
    {"stablehlo.tanh", lower_primitive<kTanh>},
    {"stablehlo.uniform_dequantize", lower_convert},
    {"stablehlo.uniform_quantize", lower_convert},
    {"stablehlo.xor", lower_primitive<kXor>},
});

}  // namespace

Rules elementwise_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
