// The assertions of StableHLO's test programs and of jax.export, as operations or as custom calls.

#include <array>

#include "runtime/builtins.h"
#include "stablehlo/import/float_bits.h"
#include "stablehlo/import/host.h"
#include "stablehlo/import/known_values.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;

bool is_call(const Instruction& op) { return op.syntax().name == "stablehlo.custom_call"; }

// Requires each element of the first operand to equal the expected one, to be NaN with it, or to be
// `near` it.
template <typename Near>
Tensors expect(Instruction& op, std::string_view failure, Near near) {
  const Tensor actual = op.operand(0);
  Instruction literal = op.with({}, {op.declared_operands()[0]});
  const Tensor expected =
      op.operands().size() > 1 ? op.operand(1) : rule_for("stablehlo.constant")(literal)[0];
  require(actual.type() == expected.type(), "its operands have different types");
  const auto agree = [&](Tensor x, Tensor y) {
    if (!is_float(x.dtype())) return equal(x, y);
    return equal(x, y) | (not_equal(x, x) & not_equal(y, y)) | near(x, y);
  };
  const Tensor agrees = is_complex(actual.dtype())
                            ? agree(apply(kReal, actual), apply(kReal, expected)) &
                                  agree(apply(kImag, actual), apply(kImag, expected))
                            : agree(actual, expected);
  const Tensor all =
      reduce(kAnd, agrees, full(op.builder(), {DType::kBool, {}}, 1), sequence(actual.rank()));
  return call_builtin(op, runtime::kAssertTarget, std::string(failure), {&all, 1});
}

Tensors lower_equal(Instruction& op) {
  return expect(op, "a value is not the expected one",
                [](Tensor x, Tensor y) { return equal(x, y); });
}

Tensors lower_almost_equal(Instruction& op) {
  const auto* given = op.attributes().get_if<Scalar>("tolerance");
  require(given == nullptr || given->dtype == DType::kF64, "its tolerance must be an f64");
  const double tolerance = given != nullptr ? given->to_double() : is_call(op) ? 1e-3 : 1e-4;
  return expect(op, fmt::format("a value is not within {} of the expected one", tolerance),
                [&](Tensor x, Tensor y) {
                  return apply(kAbs, convert(x, DType::kF64) - convert(y, DType::kF64)) <=
                         tolerance;
                });
}

Tensors lower_close(Instruction& op) {
  constexpr std::string_view kLimit = "max_ulp_difference";
  const int64_t usual = is_call(op) ? 3 : 1;
  const int64_t steps = op.attributes().find(kLimit) ? op.attributes().integer(kLimit) : usual;
  return expect(op, fmt::format("a value is not within {} ulp of the expected one", steps),
                [&](Tensor x, Tensor y) {
                  const Tensor a = convert(total_order_key(x), DType::kS64);
                  const Tensor b = convert(total_order_key(y), DType::kS64);
                  return bitcast(max(a, b) - min(a, b), DType::kU64) <= steps;
                });
}

// The operands after the condition fill in the message's {0}, {1} and so on.
Tensors lower_shape_assertion(Instruction& op) {
  std::string message(op.attributes().text("error_message"));
  for (size_t i = 0; i < std::min<size_t>(op.operands_from(1).size(), kMaxRank); ++i) {
    const std::string field = fmt::format("{{{}}}", i);
    const std::optional<Dims> value = known_integers(op.operand(i + 1));
    if (!value || value->size() != 1) continue;
    for (size_t at = 0; (at = message.find(field, at)) != std::string::npos; ++at) {
      message.replace(at, field.size(), std::to_string(value->front()));
    }
  }
  const std::optional<Dims> holds = known_integers(convert(op.operand(0), DType::kS32));
  if (!holds) return call_builtin(op, runtime::kAssertTarget, message, {{op.operand(0)}});
  require(!contains(*holds, 0), "{}", message);
  return {};
}

constexpr auto kRules = std::to_array<Rule>({
    {"check.expect_almost_eq", lower_almost_equal},
    {"check.expect_almost_eq_const", lower_almost_equal},
    {"check.expect_close", lower_close},
    {"check.expect_eq", lower_equal},
    {"check.expect_eq_const", lower_equal},
    {"shape_assertion", lower_shape_assertion},
});

}  // namespace

Rules check_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
