#pragma once

#include <cstdint>
#include <span>

#include "graph/builder.h"

// Array operations by their usual names, each a few nodes of the core.
namespace pronghorn::graph {

// A value with its builder, so that formulas read as formulas. In elementwise operations a rank-0
// operand, or a number, is broadcast to the shape of the others.
struct Tensor {
  Builder* builder = nullptr;
  Value value = 0;

  operator Value() const { return value; }  // NOLINT(google-explicit-constructor)
  ArrayType type() const { return builder->type(value); }
  Dims shape() const { return builder->shape(value); }
  DType dtype() const { return builder->dtype(value); }
  int64_t rank() const { return builder->rank(value); }
  int64_t extent(int64_t axis) const { return builder->node(value).type.shape[axis]; }
};

Tensor constant(Builder& builder, Scalar value, const Dims& shape = {});
// Dense row-major data; a splat if all its elements are equal.
Tensor constant(Builder& builder, const ArrayType& type, Bytes data);
Tensor zeros(Builder& builder, const ArrayType& type);
// A real array whose every element will be overwritten before it is read.
Tensor arbitrary(Builder& builder, const ArrayType& type);
// `value` converted to any type.
Tensor full(Builder& builder, const ArrayType& type, double value);
Tensor full_like(Tensor like, double value);
Tensor iota(Builder& builder, const ArrayType& type, int64_t axis);

Tensor apply(Primitive op, Tensor x);
Tensor apply(Primitive op, Tensor x, Tensor y);
Tensor apply(Primitive op, Tensor x, Tensor y, Tensor z);
Tensor convert(Tensor x, DType dtype);
Tensor bitcast(Tensor x, DType dtype);
inline Tensor select(Tensor p, Tensor x, Tensor y) { return apply(Primitive::kSelect, p, x, y); }
inline Tensor operator-(Tensor x) { return apply(Primitive::kNeg, x); }
inline Tensor operator~(Tensor x) { return apply(Primitive::kNot, x); }

// An operator on two tensors, or on a tensor and a number that takes its type.
#define PRONGHORN_OPERATOR(name, primitive, first, second)                                      \
  inline Tensor name(Tensor x, Tensor y) { return apply(Primitive::primitive, first, second); } \
  template <typename Number>                                                                    \
    requires std::is_arithmetic_v<Number>                                                       \
  Tensor name(Tensor x, Number y) {                                                             \
    return name(x, full_like(x, static_cast<double>(y)));                                       \
  }                                                                                             \
  template <typename Number>                                                                    \
    requires std::is_arithmetic_v<Number>                                                       \
  Tensor name(Number x, Tensor y) {                                                             \
    return name(full_like(y, static_cast<double>(x)), y);                                       \
  }
PRONGHORN_OPERATOR(operator+, kAdd, x, y)
PRONGHORN_OPERATOR(operator-, kSub, x, y)
PRONGHORN_OPERATOR(operator*, kMul, x, y)
PRONGHORN_OPERATOR(operator/, kDiv, x, y)
PRONGHORN_OPERATOR(operator%, kRem, x, y)
PRONGHORN_OPERATOR(operator&, kAnd, x, y)
PRONGHORN_OPERATOR(operator|, kOr, x, y)
PRONGHORN_OPERATOR(operator^, kXor, x, y)
PRONGHORN_OPERATOR(operator<<, kShiftLeft, x, y)
PRONGHORN_OPERATOR(operator>>, kShiftRightLogical, x, y)
PRONGHORN_OPERATOR(operator<, kLt, x, y)
PRONGHORN_OPERATOR(operator<=, kLe, x, y)
PRONGHORN_OPERATOR(operator>, kLt, y, x)
PRONGHORN_OPERATOR(operator>=, kLe, y, x)
PRONGHORN_OPERATOR(equal, kEq, x, y)
PRONGHORN_OPERATOR(not_equal, kNe, x, y)
PRONGHORN_OPERATOR(min, kMin, x, y)
PRONGHORN_OPERATOR(max, kMax, x, y)
#undef PRONGHORN_OPERATOR

Tensor view(Tensor x, AffineMap map, const Dims& shape);
// Axis i of x becomes axis axes[i] of `shape`, and stretches if its extent is 1.
Tensor broadcast(Tensor x, const Dims& shape, const Dims& axes = {});
Tensor transpose(Tensor x, const Dims& permutation);
Tensor slice(Tensor x, const Dims& start, const Dims& limit, const Dims& stride);
Tensor slice_axis(Tensor x, int64_t axis, int64_t start, int64_t limit);
// x at `index` along `axis`, without that axis.
Tensor index_axis(Tensor x, int64_t axis, int64_t index);
Tensor reverse(Tensor x, const Dims& axes);
Tensor reshape(Tensor x, const Dims& shape);
// x, in row-major memory of its own.
Tensor stored_copy(Tensor x);
Tensor concatenate(std::span<const Tensor> pieces, int64_t axis);
// Joins pieces of one shape along a new axis.
Tensor stack(std::span<const Tensor> pieces, int64_t axis);
// `low` and `high` may be negative.
Tensor pad(Tensor x, Tensor fill, const Dims& low, const Dims& high, const Dims& interior);

// One rank-0 integer start per axis, clamped.
Tensor dynamic_slice(Tensor x, std::span<const Tensor> starts, const Dims& shape);
Tensor dynamic_update_slice(Tensor x, Tensor update, std::span<const Tensor> starts);

// The region (a, b) -> op(a, b).
Region combiner(Primitive op, DType dtype);
// With a commutative primitive, along axes in any order.
Tensor reduce(Primitive op, Tensor x, Tensor initial, Dims axes);
Tensor sum(Tensor x, const Dims& axes);
Tensor dot(Tensor lhs, Tensor rhs, Dot axes, DType result);

}  // namespace pronghorn::graph
