// CHLO, the dialect of conveniences that clients mix into StableHLO. Bytecode has them decomposed.

#include <array>
#include <limits>

#include "maths/complex_trigonometry.h"
#include "maths/special_functions.h"
#include "stablehlo/import/float_bits.h"
#include "stablehlo/import/loop.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/sort.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Primitive primitive>
Tensors lower_elementary(Instruction& op) {
  const Tensor x = op.operand(0);
  const bool needs_formula = is_complex(x.dtype()) && (info(primitive).kinds & kComplexFloat) == 0;
  return {needs_formula ? maths::apply_to_complex(primitive, x) : apply(primitive, x)};
}

template <Tensor (*function)(Tensor)>
Tensors lower_unary(Instruction& op) {
  return {function(op.operand(0))};
}

template <Tensor (*function)(Tensor, Tensor)>
Tensors lower_binary(Instruction& op) {
  require(op.operand(0).type() == op.operand(1).type(), "its operands have different types");
  return {function(op.operand(0), op.operand(1))};
}

Tensor atan(Tensor x) {
  return is_complex(x.dtype()) ? maths::complex_atan(x) : apply(kAtan2, x, full_like(x, 1));
}

Tensor square(Tensor z) {
  if (!is_complex(z.dtype())) return z * z;
  const Tensor x = apply(kReal, z);
  const Tensor y = apply(kImag, z);
  const Tensor cancels = equal(apply(kAbs, x), apply(kAbs, y)) & (apply(kAbs, x) < kInfinity);
  return apply(kComplex, select(cancels, full_like(x, 0), (x - y) * (x + y)), 2 * (x * y));
}

// Some narrow types have no infinity to compare with.
Tensor is_positive_infinity(Tensor x) {
  require(is_float(x.dtype()), "it takes floats");
  return equal(widened(x), kInfinity);
}
Tensor is_negative_infinity(Tensor x) { return is_positive_infinity(-widened(x)); }
Tensor is_infinity(Tensor x) { return is_positive_infinity(apply(kAbs, widened(x))); }

// The upper half of the full product.
Tensor multiply_high(Tensor x, Tensor y) {
  const DType dtype = x.dtype();
  require(is_integer(dtype), "it takes integers");
  if (const int bits = bit_width(dtype); bits < 64) {
    const DType wide = dtype_of(info(dtype).kind, 2 * bits);
    return convert((convert(x, wide) * convert(y, wide)) >> bits, dtype);
  }
  const auto low = [](Tensor word) { return word & 0xFFFFFFFF; };
  const Tensor middle = (x >> 32) * low(y) + ((low(x) * low(y)) >> 32);
  const Tensor carries = (low(x) * (y >> 32) + low(middle)) >> 32;
  const Tensor high = (x >> 32) * (y >> 32) + (middle >> 32) + carries;
  return is_signed(dtype) ? high - (x >> 63) * y - (y >> 63) * x : high;
}

Tensors lower_constant_like(Instruction& op) {
  return {constant(op.builder(), op.attributes().get<Scalar>("value"), op.operand(0).shape())};
}

Tensors lower_top_k(Instruction& op) { return top_k(op.operand(0), op.attributes().integer("k")); }

// Aligns shorter shapes at their ends, or where `broadcast_dimensions` says, and then lowers the
// operation that has the rest of the name.
Tensors lower_broadcasting(Instruction& op) {
  int64_t rank = 0;
  for (Tensor x : op.operands()) rank = std::max(rank, x.rank());
  const Dims given = op.attributes().axes("broadcast_dimensions", rank);
  const auto axes_of = [&](Tensor x) {
    const bool is_placed = x.rank() < rank && std::ssize(given) == x.rank();
    return is_placed ? given : other_axes(rank, sequence(rank - x.rank()));
  };
  Dims shape(rank, 1);
  for (Tensor x : op.operands()) {
    const Dims axes = axes_of(x);
    for (int64_t a = 0; a < x.rank(); ++a) {
      if (x.extent(a) != 1) shape[axes[a]] = x.extent(a);
    }
  }
  check_shape(shape);
  Tensors operands;
  for (Tensor x : op.operands()) operands.push_back(broadcast(x, shape, axes_of(x)));

  const std::string_view name = op.syntax().name.substr(op.syntax().name.find('_') + 1);
  const bool is_chlo = name == "next_after" || name == "polygamma" || name == "zeta";
  Instruction plain = op.with(std::move(operands));
  return rule_for(fmt::format("{}.{}", is_chlo ? "chlo" : "stablehlo", name))(plain);
}

// The body takes (slices..., carried...) and gives (slices of outputs..., carried...).
Tensors lower_scan(Instruction& op) {
  const Dims counts = op.attributes().integers("operandSegmentSizes", 2);
  const Tensors carried = joined({}, op.operands_from(counts[0]));
  const std::span<const Tensor> inputs = op.operands_from(0).first(counts[0]);
  const std::vector<ArrayType> types = op.result_types();
  require(!types.empty() && carried.size() <= types.size(), "it has too few results");
  const size_t output_count = types.size() - carried.size();
  const int64_t axis =
      op.attributes().axis("dimension", inputs.empty() ? types[0].rank() : inputs[0].rank());
  const int64_t steps = inputs.empty() ? types[0].shape[axis] : inputs[0].extent(axis);
  for (Tensor x : inputs) {
    require(axis < x.rank() && x.extent(axis) == steps, "its inputs differ in length");
  }

  Tensors captures;
  const std::vector<Region> body = op.closed_regions(captures);
  require(body.size() == 1 && body[0]->results.size() == types.size(),
          "it needs one region, with a result for each of its own");
  Tensors outputs;
  for (size_t i = 0; i < output_count; ++i) outputs.push_back(zeros(op.builder(), types[i]));
  const auto step_body = [&](Tensor step, std::span<const Tensor> state) {
    const Tensor index = op.attributes().flag("is_reverse") ? (steps - 1) - step : step;
    const std::span<const Tensor> invariant = state.subspan(types.size());
    Tensors arguments;
    for (Tensor x : invariant.first(inputs.size())) arguments.push_back(take(x, axis, index));
    arguments = joined(joined(arguments, state.subspan(output_count, carried.size())),
                       invariant.subspan(inputs.size()));
    Tensors next = add_tuple(*step.builder, graph::Call{body[0]}, arguments, *body[0]);
    for (size_t i = 0; i < output_count; ++i) {
      Dims shape = state[i].shape();
      require(axis < std::ssize(shape), "an output lacks the scanned axis");
      Tensors starts(shape.size(), full_like(index, 0));
      shape[axis] = 1;
      starts[axis] = index;
      next[i] = dynamic_update_slice(state[i], reshape(next[i], shape), starts);
    }
    return next;
  };
  return counted_loop(steps, joined(outputs, carried), joined(inputs, captures), step_body);
}

constexpr auto kFunctions = std::to_array<Rule>({
    {"chlo.acos", lower_elementary<kAcos>},
    {"chlo.acosh", lower_elementary<kAcosh>},
    {"chlo.asin", lower_elementary<kAsin>},
    {"chlo.asinh", lower_elementary<kAsinh>},
    {"chlo.atan", lower_unary<atan>},
    {"chlo.atanh", lower_elementary<kAtanh>},
    {"chlo.bessel_i1e", lower_unary<maths::bessel_i1e>},
    {"chlo.conj", lower_unary<conjugate>},
    {"chlo.constant_like", lower_constant_like},
    {"chlo.cosh", lower_elementary<kCosh>},
    {"chlo.digamma", lower_unary<maths::digamma>},
    {"chlo.erf", lower_elementary<kErf>},
    {"chlo.erf_inv", lower_unary<maths::erf_inv>},
    {"chlo.erfc", lower_unary<maths::erfc>},
    {"chlo.is_inf", lower_unary<is_infinity>},
    {"chlo.is_neg_inf", lower_unary<is_negative_infinity>},
    {"chlo.is_pos_inf", lower_unary<is_positive_infinity>},
    {"chlo.lgamma", lower_unary<maths::lgamma>},
    {"chlo.mulhi", lower_binary<multiply_high>},
    {"chlo.next_after", lower_binary<next_after>},
    {"chlo.polygamma", lower_binary<maths::polygamma>},
    {"chlo.sinh", lower_elementary<kSinh>},
    {"chlo.square", lower_unary<square>},
    {"chlo.tan", lower_elementary<kTan>},
    {"chlo.zeta", lower_binary<maths::zeta>},
});

constexpr auto kRules = std::to_array<Rule>({
    {"chlo.broadcast_add", lower_broadcasting},
    {"chlo.broadcast_and", lower_broadcasting},
    {"chlo.broadcast_atan2", lower_broadcasting},
    {"chlo.broadcast_compare", lower_broadcasting},
    {"chlo.broadcast_complex", lower_broadcasting},
    {"chlo.broadcast_divide", lower_broadcasting},
    {"chlo.broadcast_maximum", lower_broadcasting},
    {"chlo.broadcast_minimum", lower_broadcasting},
    {"chlo.broadcast_multiply", lower_broadcasting},
    {"chlo.broadcast_next_after", lower_broadcasting},
    {"chlo.broadcast_or", lower_broadcasting},
    {"chlo.broadcast_polygamma", lower_broadcasting},
    {"chlo.broadcast_power", lower_broadcasting},
    {"chlo.broadcast_remainder", lower_broadcasting},
    {"chlo.broadcast_select", lower_broadcasting},
    {"chlo.broadcast_shift_left", lower_broadcasting},
    {"chlo.broadcast_shift_right_arithmetic", lower_broadcasting},
    {"chlo.broadcast_shift_right_logical", lower_broadcasting},
    {"chlo.broadcast_subtract", lower_broadcasting},
    {"chlo.broadcast_xor", lower_broadcasting},
    {"chlo.broadcast_zeta", lower_broadcasting},
    {"chlo.scan", lower_scan},
    {"chlo.top_k", lower_top_k},
});

}  // namespace

Rules chlo_function_rules() { return kFunctions; }
Rules chlo_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
