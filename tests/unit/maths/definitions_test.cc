#include "maths/definitions.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "maths/library.h"

namespace pronghorn::maths {
namespace {

using enum Primitive;
using Exact = long double;

struct Case {
  Primitive op;
  Exact (*exact)(Exact, Exact);
};

#define UNARY(op, expression)                     \
  Case {                                          \
    op, [](Exact x, Exact) { return expression; } \
  }
const std::array kCases = {
    UNARY(kRsqrt, 1 / sqrtl(x)), UNARY(kLogistic, 1 / (1 + expl(-x))),
    UNARY(kCbrt, cbrtl(x)),      UNARY(kErf, erfl(x)),
    UNARY(kExp, expl(x)),        UNARY(kExpm1, expm1l(x)),
    UNARY(kLog, logl(x)),        UNARY(kLog1p, log1pl(x)),
    UNARY(kSin, sinl(x)),        UNARY(kCos, cosl(x)),
    UNARY(kTan, tanl(x)),        UNARY(kAsin, asinl(x)),
    UNARY(kAcos, acosl(x)),      UNARY(kSinh, sinhl(x)),
    UNARY(kCosh, coshl(x)),      UNARY(kTanh, tanhl(x)),
    UNARY(kAsinh, asinhl(x)),    UNARY(kAcosh, acoshl(x)),
    UNARY(kAtanh, atanhl(x)),    UNARY(kExp2, exp2l(x)),
    UNARY(kLog2, log2l(x)),      Case{kPow, powl},
    Case{kAtan2, atan2l},        Case{kRem, fmodl},
};
#undef UNARY

Scalar call_library(Primitive op, Scalar x, Scalar y) {
  void* address = library_address(library_symbol(op, x.dtype, 1));
  const double a = x.to_double();
  const double b = y.to_double();
  return Scalar::of_double(x.dtype,
                           x.dtype == DType::kF32
                               ? reinterpret_cast<float (*)(float, float)>(address)(a, b)
                               : reinterpret_cast<double (*)(double, double)>(address)(a, b));
}

Scalar evaluate(Primitive op, Scalar x, Scalar y) {
  const graph::Function* function = definition(op, x.dtype, host_target());
  if (function == nullptr) return call_library(op, x, y);
  std::vector<Scalar> values;
  values.reserve(function->size());
  for (const graph::Node& node : function->nodes) {
    if (const auto* parameter = node.get_if<graph::Parameter>()) {
      values.push_back(parameter->index == 0 ? x : y);
    } else if (const auto* constant = node.get_if<graph::ScalarConstant>()) {
      values.push_back(constant->value);
    } else {
      const Primitive step = node.as<graph::Elementwise>().primitive;
      std::array<Scalar, 3> operands;
      const size_t arity = node.operands.size();
      for (size_t i = 0; i < arity; ++i) operands[i] = values[node.operands[i]];
      values.push_back(is_elementary(step) || step == kRem
                           ? call_library(step, operands[0], operands[arity - 1])
                           : fold(step, node.type.dtype, {operands.data(), arity}).value());
    }
  }
  return values[function->results[0]];
}

// Infinite for a wrong NaN or a wrong sign. Infinity counts as the number after the largest.
template <typename T>
double ulp_error(T value, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value) && std::isnan(exact)) return 0;
  if (std::isunordered(value, exact) || std::signbit(value) != std::signbit(exact)) return INFINITY;
  const Exact top = ldexpl(1, Limits::max_exponent);
  const Exact magnitude = fminl(fabsl(exact), top);
  const int exponent = ilogbl(fmaxl(fminl(magnitude, Limits::max()), Limits::min()));
  return fabsl(fminl(fabsl(value), top) - magnitude) / ldexpl(Limits::epsilon(), exponent);
}

template <typename T>
void check_accuracy(DType dtype) {
  using Limits = std::numeric_limits<T>;
  const T overflow = std::log(Limits::max());
  std::vector<T> edges = {0,
                          Limits::denorm_min(),
                          3 * Limits::denorm_min(),
                          Limits::min(),
                          0.5,
                          1,
                          1 - Limits::epsilon(),
                          1 + Limits::epsilon(),
                          2,
                          3,
                          M_PI_2,
                          M_PI,
                          overflow - T{0.01},
                          overflow + T{0.6},
                          overflow + 12,
                          1e10,
                          1e30,
                          Limits::max(),
                          Limits::infinity(),
                          Limits::quiet_NaN()};
  for (size_t i = edges.size(); i-- > 0;) edges.push_back(-edges[i]);
  std::mt19937 random(1);
  const auto sample = [&](int i) {
    const int widest = i % 2 == 0 ? 6 : Limits::max_exponent;
    return std::ldexp(std::uniform_real_distribution<T>(-1, 1)(random),
                      std::uniform_int_distribution(-widest * 9 / 8, widest)(random));
  };
  for (const Case& test : kCases) {
    double worst = 0;
    const auto check = [&](T x, T y) {
      const Scalar result =
          evaluate(test.op, Scalar::of_double(dtype, x), Scalar::of_double(dtype, y));
      const double error = ulp_error<T>(result.to_double(), test.exact(x, y));
      EXPECT_LE(error, std::max(worst, test.op == kRem ? 0.0 : 3.0))
          << info(test.op).name << " of " << x << ", " << y << " is " << result.to_double();
      worst = std::max(worst, error);
    };
    for (const T x : edges) {
      for (const T y : info(test.op).arity == 2 ? edges : std::vector<T>{0}) check(x, y);
    }
    for (int i = 0; i < 2000; ++i) check(sample(i), sample(i / 2));
  }
}

TEST(Definitions, AreWithinThreeUlpInF32) { check_accuracy<float>(DType::kF32); }
TEST(Definitions, AreWithinThreeUlpInF64) { check_accuracy<double>(DType::kF64); }

TEST(Definitions, GiveExactPowersExactly) {
  for (const auto [dtype, limit] : {std::pair(DType::kF32, 0x1p24), {DType::kF64, 0x1p53}}) {
    const auto number = [dtype](double value) { return Scalar::of_double(dtype, value); };
    for (int base = 0; base <= 100; ++base) {
      for (int power = 0; power < 53 && std::pow(base, power) < limit; ++power)
        EXPECT_EQ(evaluate(kPow, number(base), number(power)).to_double(), std::pow(base, power));
    }
  }
}

// The power magnifies the logarithm's error by up to 700.
TEST(Definitions, KeepHugeAndTinyPowersWithinAnUlp) {
  std::mt19937 random(2);
  for (int i = 0; i < 2000; ++i) {
    const double x = std::uniform_real_distribution(0.5, 2.0)(random);
    const double y = std::uniform_real_distribution(-750.0, 715.0)(random) / std::log(x);
    const Scalar power =
        evaluate(kPow, Scalar::of_double(DType::kF64, x), Scalar::of_double(DType::kF64, y));
    EXPECT_LE(ulp_error<double>(power.to_double(), powl(x, y)), 1) << x << " to the " << y;
  }
}

TEST(Library, KnowsOnlyItsOwnSymbols) { EXPECT_EQ(library_address("sinf"), nullptr); }

}  // namespace
}  // namespace pronghorn::maths
