// Matrix products. Every precision and algorithm gets the full precision.

#include "stablehlo/import/contraction.h"

#include <array>

#include "stablehlo/import/rules.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

DType accumulator(DType lhs, DType rhs, DType result) {
  if (result == DType::kBool) return DType::kS64;
  if (is_integer(result)) return result;
  const auto any = [&](auto has) { return has(lhs) || has(rhs) || has(result); };
  const bool is_double = any([](DType dtype) { return real_dtype(dtype) == DType::kF64; });
  const DType part = is_double ? DType::kF64 : DType::kF32;
  return any(is_complex) ? result_dtype(Primitive::kComplex, part) : part;
}

Tensors lower_dot_general(Instruction& op) {
  const Dictionary& axes = op.attributes();
  return {contract(op.operand(0), op.operand(1),
                   {.lhs_batch = axes.integers("lhs_batching_dimensions"),
                    .rhs_batch = axes.integers("rhs_batching_dimensions"),
                    .lhs_contracting = axes.integers("lhs_contracting_dimensions"),
                    .rhs_contracting = axes.integers("rhs_contracting_dimensions")},
                   op.result_dtype())};
}

Tensors lower_dot(Instruction& op) {
  return {contract(op.operand(0), op.operand(1),
                   {.lhs_contracting = {op.operand(0).rank() - 1}, .rhs_contracting = {0}},
                   op.result_dtype())};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.dot", lower_dot},
    {"stablehlo.dot_general", lower_dot_general},

});

}  // namespace

Tensor contract(Tensor lhs, Tensor rhs, graph::Dot axes, DType result) {
  const Dims summed = axes.lhs_contracting;
  const Tensor sums = dot(lhs, rhs, std::move(axes), accumulator(lhs.dtype(), rhs.dtype(), result));
  const double products = static_cast<double>(sums.type().size()) *
                          static_cast<double>(product(pick(lhs.shape(), summed)));
  if (products > kMaxProducts) {
    fail(Code::kResourceExhausted, "it takes {:.1e} multiplications, and the limit is {:.1e}",
         products, kMaxProducts);
  }
  return convert(sums, result);
}

Rules contraction_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
