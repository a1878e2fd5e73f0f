#include "graph/rewriter.h"
#include "transform/decompose/conversions.h"
#include "transform/decompose/retyper.h"
#include "transform/decompose/steps.h"

namespace pronghorn::transform {
namespace {

using namespace graph;
using enum Primitive;

Tensor widen(Tensor x) { return convert(x, computing_dtype(x.dtype())); }
Tensor widen_float(Tensor x) { return is_float(x.dtype()) ? widen(x) : x; }

// Operations on an integer's bits must extend it in the way that they look at its top bit.
Tensor widen_for(Primitive op, Tensor x) {
  const int width = bit_width(x.dtype());
  if (op == kShiftRightArithmetic) return widen(bitcast(x, dtype_of(kSigned, width)));
  const bool ignores_sign = op == kShiftRightLogical || op == kPopCount || op == kLeadingZeros;
  return widen(ignores_sign ? bitcast(x, dtype_of(kUnsigned, width)) : x);
}

// The combiner on f32 in place of each narrow float, rounding only where it casts.
Region accumulate_in_f32(const Function& combiner) {
  Builder builder;
  const auto wide = [](DType dtype) { return is_float(dtype) ? computing_dtype(dtype) : dtype; };
  Values parameters;
  for (Value parameter : combiner.parameters) {
    parameters.push_back(builder.parameter({wide(combiner.type(parameter).dtype), {}}));
  }
  const Values results = replay(builder, combiner, parameters, [&](Value value, Values operands) {
    const Node& node = combiner[value];
    if (node.is<Elementwise>() && !is_cast(node.as<Elementwise>().primitive)) {
      return Values{builder.add(node.op, std::move(operands), {wide(node.type.dtype), {}})};
    }
    if (node.is(kBitcast)) {
      operands[0] = convert({&builder, operands[0]}, combiner.type(node.operands[0]).dtype);
    }
    return Values{widen_float({&builder, builder.add(node.op, std::move(operands), node.type)})};
  });
  return std::move(builder).finish(results);
}

class Widener : public Retyper {
  bool affects(DType dtype) const override { return !is_native(dtype); }
  absl::InlinedVector<DType, 2> part_dtypes(DType dtype) const override { return {dtype}; }

  Parts lower(Site& site) override {
    const Node& node = site.node();
    if (const auto* elementwise = node.get_if<Elementwise>()) {
      const Primitive op = elementwise->primitive;
      return op == kSelect || is_cast(op) ? copy(site) : lower_elementwise(site, op);
    }
    if (node.is<Reduce>()) return lower_reduce(site);
    if (node.is<Dot>()) return lower_dot(site);
    if (node.is<Cumulative>()) {
      const Tensor x = widen(site.operands[0][0]);
      return {convert({x.builder, x.builder->add(site.op, {x}, x.type())}, node.type.dtype)};
    }
    // A scatter keeps its narrow arrays, so that it can still update them in place.
    const size_t arrays = node.is<Gather>() ? 1 : 2 * node.result_count;
    if (node.is<Gather>() || node.is<Scatter>()) {
      for (Parts& start : std::span(site.operands).subspan(arrays)) start[0] = widen(start[0]);
    }
    return copy(site);
  }

  static Parts lower_elementwise(Site& site, Primitive op) {
    Values operands;
    for (const Parts& parts : site.operands) operands.push_back(widen_for(op, parts[0]));
    const ArrayType& type = site.node().type;
    const DType wide = result_dtype(op, site.builder.dtype(operands[0]));
    const Tensor result = {&site.builder, site.builder.add(site.op, operands, {wide, type.shape})};
    const int added_bits = bit_width(wide) - bit_width(type.dtype);
    return {convert(op == kLeadingZeros ? result - added_bits : result, type.dtype)};
  }

  static Parts lower_dot(Site& site) {
    const DType result = site.node().type.dtype;
    const DType accumulator = computing_dtype(result);
    const auto operand = [&](size_t index) {
      const Tensor x = site.operands[index][0];
      const bool is_taken =
          is_native(x.dtype()) || (is_half(x.dtype()) && accumulator == DType::kF32);
      return is_taken ? x : convert(x, accumulator);
    };
    return {convert(dot(operand(0), operand(1), site.node().as<Dot>(), accumulator), result)};
  }

  // Truncating an integer commutes with each commutative primitive, but not with every combiner.
  Parts lower_reduce(Site& site) {
    Reduce reduce = site.node().as<Reduce>();
    const std::optional<Primitive> primitive = single_primitive(*reduce.combiner);
    const bool is_simple = primitive && info(*primitive).commutative;
    Values operands;
    for (const Parts& x : site.operands)
      operands.push_back(is_simple ? widen(x[0]) : widen_float(x[0]));
    reduce.combiner = is_simple ? combiner(*primitive, site.builder.dtype(operands[0]))
                                : run(accumulate_in_f32(*reduce.combiner));
    const std::vector<ArrayType> types = result_types(site.source, site.value);
    std::vector<ArrayType> wide_types = types;
    for (size_t i = 0; i < types.size(); ++i) wide_types[i].dtype = site.builder.dtype(operands[i]);
    Parts results = add(site.builder, std::move(reduce), operands, wide_types);
    for (size_t i = 0; i < types.size(); ++i) results[i] = convert(results[i], types[i].dtype);
    return results;
  }
};

}  // namespace

Region widen_arithmetic(const Region& entry) { return Widener().run(entry); }

}  // namespace pronghorn::transform
