#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/dtype.h"

namespace pronghorn {

// The scalar operations, shared by the graph (elementwise) and the loop IR (per lane).
//
// Semantics are StableHLO's, with XLA's choices where it leaves them open: x / 0 is all ones,
// x % 0 is x, MIN / -1 is MIN, shifts past the width saturate, and float to integer saturates with
// NaN giving 0. Float min and max propagate NaN and order -0 below +0. Bitcast keeps the width.
// Fma rounds once, and MulAdd is the same where the target has the instruction.
//
// X(name, text, arity, operand kinds, commutative, cost in vector instructions)
// clang-format off
#define PRONGHORN_PRIMITIVES(X)                              \
  X(Add, "add", 2, kNumbers, true, 1)                        \
  X(Sub, "sub", 2, kNumbers, false, 1)                       \
  X(Mul, "mul", 2, kNumbers, true, 1)                        \
  X(Div, "div", 2, kNumbers, false, 6)                       \
  X(Rem, "rem", 2, kReals, false, 20)                        \
  X(Fma, "fma", 3, kFloat, false, 1)                         \
  X(MulAdd, "muladd", 3, kFloat, false, 1)                   \
  X(Neg, "neg", 1, kNumbers, false, 1)                       \
  X(Abs, "abs", 1, kSigned | kFractions, false, 1)           \
  X(Min, "min", 2, kNumbers, true, 2)                        \
  X(Max, "max", 2, kNumbers, true, 2)                        \
  X(And, "and", 2, kBits, true, 1)                           \
  X(Or, "or", 2, kBits, true, 1)                             \
  X(Xor, "xor", 2, kBits, true, 1)                           \
  X(Not, "not", 1, kBits, false, 1)                          \
  X(ShiftLeft, "shl", 2, kIntegers, false, 1)                \
  X(ShiftRightLogical, "shr", 2, kIntegers, false, 1)        \
  X(ShiftRightArithmetic, "sar", 2, kIntegers, false, 1)     \
  X(PopCount, "popcount", 1, kIntegers, false, 8)            \
  X(LeadingZeros, "clz", 1, kIntegers, false, 12)            \
  X(Eq, "eq", 2, kAnyKind, true, 1)                          \
  X(Ne, "ne", 2, kAnyKind, true, 1)                          \
  X(Lt, "lt", 2, kAnyKind, false, 1)                         \
  X(Le, "le", 2, kAnyKind, false, 1)                         \
  X(Select, "select", 3, kAnyKind, false, 1)                 \
  X(Convert, "convert", 1, kAnyKind, false, 1)               \
  X(Bitcast, "bitcast", 1, kReals, false, 0)                 \
  X(Floor, "floor", 1, kFloat, false, 1)                     \
  X(Ceil, "ceil", 1, kFloat, false, 1)                       \
  X(RoundEven, "round_even", 1, kFloat, false, 1)            \
  X(CopySign, "copysign", 2, kFloat, false, 2)               \
  X(Sqrt, "sqrt", 1, kFractions, false, 8)                   \
  X(Complex, "complex", 2, kFloat, false, 0)                 \
  X(Real, "real", 1, kComplexFloat, false, 0)                \
  X(Imag, "imag", 1, kComplexFloat, false, 0)                \
  /* Elementary functions, from here to the end. */          \
  X(Rsqrt, "rsqrt", 1, kFractions, false, 14)                \
  X(Cbrt, "cbrt", 1, kFractions, false, 50)                  \
  X(Exp, "exp", 1, kFractions, false, 16)                    \
  X(Exp2, "exp2", 1, kFractions, false, 16)                  \
  X(Expm1, "expm1", 1, kFractions, false, 24)                \
  X(Log, "log", 1, kFractions, false, 24)                    \
  X(Log2, "log2", 1, kFractions, false, 24)                  \
  X(Log1p, "log1p", 1, kFractions, false, 30)                \
  X(Logistic, "logistic", 1, kFractions, false, 24)          \
  X(Pow, "pow", 2, kFractions, false, 60)                    \
  X(Sin, "sin", 1, kFractions, false, 30)                    \
  X(Cos, "cos", 1, kFractions, false, 30)                    \
  X(Tan, "tan", 1, kFractions, false, 50)                    \
  X(Tanh, "tanh", 1, kFractions, false, 26)                  \
  X(Atan2, "atan2", 2, kFractions, false, 60)                \
  X(Asin, "asin", 1, kFloat, false, 40)                      \
  X(Acos, "acos", 1, kFloat, false, 40)                      \
  X(Sinh, "sinh", 1, kFloat, false, 50)                      \
  X(Cosh, "cosh", 1, kFloat, false, 50)                      \
  X(Asinh, "asinh", 1, kFloat, false, 70)                    \
  X(Acosh, "acosh", 1, kFloat, false, 70)                    \
  X(Atanh, "atanh", 1, kFloat, false, 60)                    \
  X(Erf, "erf", 1, kFloat, false, 24)
// clang-format on

enum class Primitive : uint8_t {
#define PRONGHORN_ROW(name, ...) k##name,
  PRONGHORN_PRIMITIVES(PRONGHORN_ROW)
#undef PRONGHORN_ROW
};

inline constexpr int kIntegers = kSigned | kUnsigned;
inline constexpr int kBits = kIntegers | kBoolean;
inline constexpr int kFractions = kFloat | kComplexFloat;
inline constexpr int kReals = kIntegers | kFloat;
inline constexpr int kNumbers = kReals | kComplexFloat;
inline constexpr int kAnyKind = kNumbers | kBoolean;

struct PrimitiveInfo {
  std::string_view name;
  int arity;
  int kinds;  // of the last operand
  bool commutative;
  int cost;
};

inline constexpr auto kPrimitives = std::to_array<PrimitiveInfo>({
#define PRONGHORN_ROW(name, ...) {__VA_ARGS__},
    PRONGHORN_PRIMITIVES(PRONGHORN_ROW)
#undef PRONGHORN_ROW
});

constexpr const PrimitiveInfo& info(Primitive op) { return kPrimitives[static_cast<size_t>(op)]; }
constexpr bool is_comparison(Primitive op) { return op >= Primitive::kEq && op <= Primitive::kLe; }
constexpr bool is_elementary(Primitive op) { return op >= Primitive::kRsqrt; }
constexpr bool is_cast(Primitive op) {
  return op == Primitive::kConvert || op == Primitive::kBitcast;
}

// The type of anything but a cast, whose last operand has the type `operand`.
DType result_dtype(Primitive op, DType operand);

// A constant of any real type: its bit pattern, zero-extended.
struct Scalar {
  DType dtype = DType::kBool;
  uint64_t bits = 0;

  // For bool, integers, f32 and f64.
  static Scalar of_int(DType dtype, int64_t value);
  static Scalar of_double(DType dtype, double value);
  static Scalar lowest(DType dtype);   // -inf for floats
  static Scalar highest(DType dtype);  // +inf for floats
  int64_t to_int() const;
  double to_double() const;

  bool operator==(const Scalar&) const = default;
};

std::string to_string(Scalar value);

// The value that generated code would compute; nothing for elementary functions and for types that
// are not native, whose one definition is elsewhere.
std::optional<Scalar> fold(Primitive op, DType result, std::span<const Scalar> operands);

// The constant e for which op(x, e) has the bits of x, if there is one.
std::optional<Scalar> right_identity(Primitive op, DType dtype);

}  // namespace pronghorn
