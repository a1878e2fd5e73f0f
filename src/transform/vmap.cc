#include "transform/vmap.h"

#include <algorithm>

#include "graph/ops.h"
#include "graph/rewriter.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// The operands from here on are scalars that stay scalars.
size_t first_scalar(const Node& node) {
  if (node.is<Reduce>()) return node.result_count;
  return node.is<Pad>() ? 1 : node.operands.size();
}

void add_last_axis(AffineMap& map) {
  map.offsets.push_back(0);
  map.add_axis(std::ssize(map.offsets) - 1);
}

class Mapper {
 public:
  explicit Mapper(int64_t count) : count_(count) {}

  Values run(Builder& builder, const Function& function, const Values& arguments) {
    return replay(builder, function, arguments, [&](Value value, Values operands) -> Values {
      const Node& node = function[value];
      if (operands.empty() && !is_tuple(node.op)) {
        return {repeated(builder, builder.add(node.op, {}, node.type), count_)};
      }
      for (size_t i = first_scalar(node); i < operands.size(); ++i) {
        operands[i] = constant(builder, *splat_value(function, node.operands[i]));
      }
      std::vector<ArrayType> types = result_types(function, value);
      for (ArrayType& type : types) type.shape.push_back(count_);
      if (is_tuple(node.op)) return builder.add_tuple(mapped(node.op), operands, types);
      return {builder.add(mapped(node.op), operands, types[0])};
    });
  }

 private:
  Op mapped(Op op) {
    if (auto* view = std::get_if<View>(&op)) add_last_axis(view->map);
    if (auto* gather = std::get_if<Gather>(&op)) add_last_axis(gather->map);
    if (auto* call = std::get_if<Call>(&op)) call->callee = mapped(call->callee);
    if (auto* pad = std::get_if<Pad>(&op)) {
      pad->low.push_back(0);
      pad->interior.push_back(0);
    }
    return op;
  }

  Region mapped(const Region& callee) {
    if (const auto done = callees_.find(callee); done != callees_.end()) return done->second;
    Builder builder;
    Values parameters;
    for (Value parameter : callee->parameters) {
      const ArrayType& type = callee->type(parameter);
      parameters.push_back(builder.parameter({type.dtype, join(type.shape, {{count_}})}));
    }
    const Values results = run(builder, *callee, parameters);
    return callees_[callee] = std::move(builder).finish(results);
  }

  int64_t count_;
  HashMap<Region, Region> callees_;
};

}  // namespace

bool can_map(const Function& function, const Node& node) {
  if (node.is<Reduce>() || node.is<Pad>()) {
    return std::ranges::all_of(std::span(node.operands).subspan(first_scalar(node)), [&](Value x) {
      return function.type(x).rank() == 0 && splat_value(function, x);
    });
  }
  return node.is<Parameter>() || node.is<ScalarConstant>() || node.is<Constant>() ||
         node.is<Iota>() || node.is<Elementwise>() || node.is<View>() || node.is<Reshape>() ||
         node.is<Gather>() || node.is<Concatenate>() || node.is<Call>() || node.is<Result>();
}

Values add_mapped(Builder& builder, const Function& function, const Values& arguments,
                  int64_t count) {
  return Mapper(count).run(builder, function, arguments);
}

Value repeated(Builder& builder, Value value, int64_t count) {
  return broadcast({&builder, value}, join(builder.shape(value), {{count}}),
                   sequence(builder.rank(value)));
}

}  // namespace pronghorn::transform
