#include "maths/definitions.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "maths/arithmetic.h"
#include "maths/formulas.h"

namespace pronghorn::maths {
namespace {

using enum Primitive;

std::optional<Tensor> formula(Primitive op, Tensor x, Tensor y, bool has_fma) {
  if (op == kRsqrt) return 1 / sqrt(x);
  if (op == kLogistic && !has_fma) {
    // exp(-x) would overflow where the result is still subnormal.
    const Tensor small = apply(kExp, -abs(x));
    return select(x < 0, small, full_like(x, 1)) / (small + 1);
  }
  if (!has_fma) return std::nullopt;
  switch (op) {
    case kRem: return rem(x, y);
    case kExp: return exp(x);
    case kExp2: return exp2(x);
    case kExpm1: return expm1(x);
    case kLogistic: return logistic(x);
    case kLog: return log(x);
    case kLog2: return log2(x);
    case kLog1p: return log1p(x);
    case kPow: return is_f32(x) ? pow_f32(x, y) : pow_f64(x, y);
    case kSin: return sin(x);
    case kCos: return cos(x);
    case kTan: return is_f32(x) ? std::nullopt : std::optional(tan(x));
    case kAsin: return is_f32(x) ? std::optional(asin_f32(x)) : std::nullopt;
    case kAcos: return is_f32(x) ? std::optional(acos_f32(x)) : std::nullopt;
    case kSinh: return sinh(x);
    case kCosh: return cosh(x);
    case kTanh: return tanh(x);
    case kAsinh: return asinh(x);
    case kAcosh: return acosh(x);
    case kAtanh: return atanh(x);
    case kErf: return is_f32(x) ? erf_f32(x) : erf_f64(x);
    default: return std::nullopt;
  }
}

graph::Region build(Primitive op, DType dtype, bool has_fma) {
  graph::Builder builder;
  const Tensor x{&builder, builder.parameter({dtype})};
  const Tensor y = info(op).arity == 2 ? Tensor{&builder, builder.parameter({dtype})} : x;
  const std::optional<Tensor> result = formula(op, x, y, has_fma);
  return result ? std::move(builder).finish({&result->value, 1}) : nullptr;
}

}  // namespace

const graph::Function* definition(Primitive op, DType dtype, const Target& target) {
  if ((dtype != DType::kF32 && dtype != DType::kF64) || !(is_elementary(op) || op == kRem)) {
    return nullptr;
  }
  struct Entry {
    std::once_flag built;
    graph::Region function;
  };
  // Never destroyed, since another thread may be compiling when the process exits.
  static auto& entries = *new std::array<std::array<Entry, 4>, kPrimitives.size()>;
  Entry& entry =
      entries[static_cast<size_t>(op)][(dtype == DType::kF64 ? 1 : 0) + (target.has_fma ? 2 : 0)];
  std::call_once(entry.built, [&] { entry.function = build(op, dtype, target.has_fma); });
  return entry.function.get();
}

bool has_rare_branch(Primitive op, DType dtype, const Target& target) {
  const graph::Function* function = definition(op, dtype, target);
  return function != nullptr &&
         std::ranges::any_of(function->nodes, [&](const graph::Node& node) { return node.is(op); });
}

}  // namespace pronghorn::maths
