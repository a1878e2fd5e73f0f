#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/folding.h"
#include "graph/ops.h"

namespace pronghorn::graph {
namespace {

using enum Primitive;

// op(broadcast(x), broadcast(y)) is broadcast(op(x, y)), on the axes that all of them repeat.
std::optional<Value> sink_broadcast(Builder& builder, const Node& node) {
  Dims kept;
  for (int64_t axis = 0; axis < node.type.rank(); ++axis) {
    const bool repeated = std::ranges::all_of(node.operands, [&](Value operand) {
      const auto* view = builder.node(operand).get_if<View>();
      return view != nullptr && view->map.axes[axis] == AffineMap::kBroadcast;
    });
    if (!repeated) kept.push_back(axis);
  }
  if (kept.size() == node.type.shape.size()) return std::nullopt;
  const Dims shape = pick(node.type.shape, kept);
  const AffineMap narrow{Dims(node.type.rank(), 0), kept, Dims(kept.size(), 1)};
  Values operands;
  for (Value operand : node.operands) operands.push_back(view({&builder, operand}, narrow, shape));
  const Value small = builder.add(node.op, operands, {node.type.dtype, shape});
  return broadcast({&builder, small}, node.type.shape, kept);
}

std::optional<Value> fold_constants(Builder& builder, const Node& node, Primitive op) {
  absl::InlinedVector<Scalar, 3> constants;
  for (Value operand : node.operands) {
    const auto* scalar = builder.node(operand).get_if<ScalarConstant>();
    if (scalar == nullptr) return std::nullopt;
    constants.push_back(scalar->value);
  }
  const std::optional<Scalar> folded = fold(op, node.type.dtype, constants);
  if (!folded) return std::nullopt;
  return constant(builder, *folded);
}

// Whether every value of `from` is one of `to`.
bool holds_exactly(DType from, DType to) {
  if (from == DType::kBool) return is_native(to);
  if (is_float(from)) return (to == DType::kF32 && from != DType::kF64) || to == DType::kF64;
  return is_integer(from) && is_integer(to) && bit_width(to) > bit_width(from) &&
         (is_signed(to) || is_unsigned(from));
}

std::optional<Value> fold_unary(Builder& builder, const Node& node, Primitive op) {
  const Value x = node.operands[0];
  const DType dtype = node.type.dtype;
  if (is_cast(op) && builder.dtype(x) == dtype) return x;
  const Node& inner = builder.node(x);
  if (inner.is(kComplex) && (op == kReal || op == kImag)) return inner.operands[op == kImag];
  if (!inner.is(op)) return std::nullopt;
  const Tensor source{&builder, inner.operands[0]};
  if (op == kNeg || op == kNot) return source;
  if (op == kAbs) return x;
  if (op == kBitcast) return bitcast(source, dtype);
  if (op == kConvert && source.dtype() == dtype && holds_exactly(dtype, inner.type.dtype)) {
    return source;
  }
  return std::nullopt;
}

// Unlike a root, a power of -0 or of -infinity is positive. No step overflows unless the result
// does.
Tensor half_power(Tensor x, double exponent) {
  const Tensor size = apply(kAbs, x);
  const Tensor root = apply(
      kSqrt, select(equal(x, 0) | equal(size, std::numeric_limits<double>::infinity()), size, x));
  if (exponent < 0) return exponent == -0.5 ? 1 / root : 1 / root / size;
  return exponent == 0.5 ? root : root * size;
}

std::optional<Value> fold_with_constant(Builder& builder, Primitive op, Tensor x, Scalar c) {
  const DType dtype = c.dtype;
  if (!is_native(dtype)) return std::nullopt;
  if (c == right_identity(op, dtype)) return x;
  const auto splat = [&](Scalar value) { return constant(builder, value, x.shape()); };
  if (!is_float(dtype)) {
    if ((op == kMul || op == kAnd) && c.bits == 0) return splat(c);
    if (op == kOr && c == right_identity(kAnd, dtype)) return splat(c);
    if (op == kSub) return x + splat(*fold(kNeg, dtype, {{c}}));
    // Integer arithmetic wraps, so (x + a) + b is x + (a + b).
    if (op == kAdd && builder.node(x).is(kAdd)) {
      const Values inner = builder.node(x).operands;
      if (const std::optional<Scalar> a = splat_value(builder.function(), inner[1])) {
        return Tensor{&builder, inner[0]} + splat(*fold(kAdd, dtype, {{*a, c}}));
      }
    }
    return std::nullopt;
  }
  const double value = c.to_double();
  int exponent = 0;
  if (op == kDiv && std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < 100) {
    return x * (1 / value);
  }
  if (op == kPow && (std::abs(value) == 0.5 || std::abs(value) == 1.5)) return half_power(x, value);
  if (op == kPow && value == 1) return x;
  if (op == kPow && value == 2) return x * x;
  if (op == kPow && value == 3) return x * x * x;
  if (op == kPow && value == -1) return 1 / x;
  return std::nullopt;
}

std::optional<Value> fold_binary(Builder& builder, Node& node, Primitive op) {
  Value& x = node.operands[0];
  Value& y = node.operands[1];
  // A constant goes right; otherwise the earlier value goes left.
  const auto rank = [&](Value v) {
    return std::pair(splat_value(builder.function(), v).has_value(), v);
  };
  if (info(op).commutative && rank(y) < rank(x)) std::swap(x, y);
  if (x == y && (op == kMin || op == kMax || op == kAnd || op == kOr)) return x;
  if (x == y && is_comparison(op) && (info(builder.dtype(x)).kind & kBits) != 0) {
    return full(builder, node.type, op == kEq || op == kLe ? 1 : 0);
  }
  const std::optional<Scalar> c = splat_value(builder.function(), y);
  return c ? fold_with_constant(builder, op, {&builder, x}, *c) : std::nullopt;
}

std::optional<Value> fold_select(const Builder& builder, Node& node) {
  Values& operands = node.operands;
  if (builder.node(operands[0]).is(kNot)) {
    operands = {builder.node(operands[0]).operands[0], operands[2], operands[1]};
  }
  if (operands[1] == operands[2]) return operands[1];
  const std::optional<Scalar> predicate = splat_value(builder.function(), operands[0]);
  if (predicate) return operands[predicate->bits != 0 ? 1 : 2];
  return std::nullopt;
}

}  // namespace

std::optional<Value> fold_elementwise(Builder& builder, Node& node) {
  const Primitive op = node.as<Elementwise>().primitive;
  if (auto sunk = sink_broadcast(builder, node)) return sunk;
  if (auto folded = fold_constants(builder, node, op)) return folded;
  if (op == kSelect) return fold_select(builder, node);
  if (node.operands.size() == 1) return fold_unary(builder, node, op);
  if (node.operands.size() == 2) return fold_binary(builder, node, op);
  return std::nullopt;
}

}  // namespace pronghorn::graph
