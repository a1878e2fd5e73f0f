#include <algorithm>

#include "graph/rewriter.h"
#include "transform/decompose/complex_functions.h"
#include "transform/decompose/retyper.h"
#include "transform/decompose/steps.h"

namespace pronghorn::transform {
namespace {

using namespace graph;
using enum Primitive;

// In memory the parts of a complex number are neighbours.
ArrayType interleaved(const ArrayType& type) {
  return is_complex(type.dtype) ? ArrayType{real_dtype(type.dtype), join(type.shape, {{2}})} : type;
}

// Parts that were only moved alike are moved as one, so that they need never be taken apart.
Tensor interleave(std::span<const Tensor> parts) {
  if (parts.size() == 1) return parts[0];
  Builder& builder = *parts[0].builder;
  const Node re = builder.node(parts[0]);
  const Node im = builder.node(parts[1]);
  const auto is_view = [&](Value piece) { return builder.node(piece).is<View>(); };
  const bool are_alike =
      re.is<Concatenate>() && re.op == im.op && std::ranges::all_of(re.operands, is_view) &&
      std::ranges::equal(re.operands, im.operands,
                         [&](Value a, Value b) { return builder.type(a) == builder.type(b); });
  if (!are_alike) return stack(parts, parts[0].rank());
  std::vector<Tensor> pieces;
  pieces.reserve(re.operands.size());
  for (size_t i = 0; i < re.operands.size(); ++i) {
    pieces.push_back(
        stack({{{&builder, re.operands[i]}, {&builder, im.operands[i]}}}, re.type.rank()));
  }
  return concatenate(pieces, re.as<Concatenate>().axis);
}

class ComplexSplitter : public Retyper {
 public:
  // The entry, with each complex parameter and result interleaved.
  Region run_entry(const Region& entry) {
    const Region split = run(entry);
    if (split == entry) return entry;
    Builder builder;
    Parts arguments;
    for (Value parameter : entry->parameters) {
      const ArrayType& type = entry->type(parameter);
      append_parts({&builder, builder.parameter(interleaved(type))}, type, arguments);
    }
    const Values parts = builder.inline_call(*split, Values(arguments.begin(), arguments.end()));
    const Value* next = parts.data();
    Values results;
    for (Value result : entry->results) {
      Parts own = {{&builder, *next++}};
      if (affects(entry->type(result).dtype)) own.push_back({&builder, *next++});
      results.push_back(interleave(own));
    }
    return std::move(builder).finish(results);
  }

 private:
  bool affects(DType dtype) const override { return is_complex(dtype); }

  absl::InlinedVector<DType, 2> part_dtypes(DType dtype) const override {
    return absl::InlinedVector<DType, 2>(is_complex(dtype) ? 2 : 1, real_dtype(dtype));
  }

  Parts lower(Site& site) override {
    const Node& node = site.node();
    if (node.is<Constant>() || node.is<Library>()) return lower_in_memory(site);
    if (node.is<Dot>()) return lower_dot(site);
    if (node.is<Elementwise>() && !node.is(kSelect)) return lower_elementwise(site);
    if (!is_tuple(node.op) || is_separable(node)) return lower_each_part(site);
    // Split in two, a product or a maximum is no longer one primitive.
    if (auto* reduce = std::get_if<Reduce>(&site.op)) reduce->reorderable = false;
    return copy(site);
  }

  static void append_parts(Tensor stored, const ArrayType& type, Parts& parts) {
    if (!is_complex(type.dtype)) return parts.push_back(stored);
    for (int64_t part : {0, 1}) parts.push_back(index_axis(stored, type.rank(), part));
  }

  static Parts lower_in_memory(Site& site) {
    Values operands;
    for (const Parts& parts : site.operands) operands.push_back(interleave(parts));
    const std::vector<ArrayType> types = result_types(site.source, site.value);
    std::vector<ArrayType> stored_types(types.size());
    std::ranges::transform(types, stored_types.begin(), interleaved);
    const Parts stored = add(site.builder, std::move(site.op), operands, stored_types);
    Parts results;
    for (size_t i = 0; i < types.size(); ++i) append_parts(stored[i], types[i], results);
    return results;
  }

  // A reduction or a scatter in which the real and the imaginary parts never meet.
  static bool is_separable(const Node& node) {
    if ((!node.is<Reduce>() && !node.is<Scatter>()) || node.result_count != 1) return false;
    const auto combiners = regions(node.op);
    return combiners.empty() || single_primitive(*combiners[0]) == kAdd;
  }

  static Parts lower_each_part(Site& site) {
    ArrayType type = result_types(site.source, site.value)[0];
    type.dtype = real_dtype(type.dtype);
    for (Region* sum : regions(site.op)) *sum = combiner(kAdd, type.dtype);
    Parts results;
    for (int part : {0, 1}) {
      Values operands;
      for (const Parts& parts : site.operands) operands.push_back(parts[part % parts.size()]);
      results.push_back(add(site.builder, site.op, operands, {&type, 1})[0]);
    }
    return results;
  }

  static Parts lower_dot(Site& site) {
    const DType dtype = site.node().type.dtype;
    const Parts& lhs = site.operands[0];
    const Parts& rhs = site.operands[1];
    const auto product = [&](size_t i, size_t j) {
      return dot(lhs[i], rhs[j], site.node().as<Dot>(), real_dtype(dtype));
    };
    const Tensor re = product(0, 0);
    if (!is_complex(dtype)) return {re};
    if (lhs.size() == 1) return {re, rhs.size() == 1 ? full_like(re, 0) : product(0, 1)};
    if (rhs.size() == 1) return {re, product(1, 0)};
    return {re - product(1, 1), product(0, 1) + product(1, 0)};
  }

  static Parts lower_elementwise(Site& site) {
    const Primitive op = site.node().as<Elementwise>().primitive;
    const Parts& first = site.operands.front();
    const Parts& last = site.operands.back();
    if (op == kComplex) return {first[0], last[0]};
    if (op == kConvert) return lower_convert(first, site.node().type.dtype);
    const Complex z = {first[0], first[1]};
    const Complex w = {last[0], last[1]};
    if (op == kReal || op == kImag) return {op == kReal ? z.re : z.im};
    if (op == kAbs) return {modulus(z)};
    if (is_comparison(op)) return {compare_complex(op, z, w)};
    const Complex result = info(op).arity == 1 ? apply_complex(op, z) : apply_complex(op, z, w);
    return {result.re, result.im};
  }

  static Parts lower_convert(const Parts& x, DType to) {
    const Tensor re = convert(x[0], real_dtype(to));
    if (to == DType::kBool) return {re | convert(x[1], to)};
    if (!is_complex(to)) return {re};
    return {re, x.size() == 2 ? convert(x[1], real_dtype(to)) : full_like(re, 0)};
  }
};

}  // namespace

Region split_complex(const Region& entry) { return ComplexSplitter().run_entry(entry); }

}  // namespace pronghorn::transform
