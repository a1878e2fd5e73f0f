#include "graph/rewriter.h"

#include <algorithm>

#include "base/error.h"

namespace pronghorn::graph {

std::vector<ArrayType> result_types(const Function& function, Value value) {
  if (!is_tuple(function[value].op)) return {function.type(value)};
  std::vector<ArrayType> types;
  types.reserve(function[value].result_count);
  for (uint32_t i = 0; i < function[value].result_count; ++i) {
    types.push_back(function.type(result_of(value, i)));
  }
  return types;
}

Values clone(Builder& builder, const Function& source, Value value, Op op, Values operands) {
  if (!is_tuple(op)) return {builder.add(std::move(op), std::move(operands), source.type(value))};
  return builder.add_tuple(std::move(op), std::move(operands), result_types(source, value));
}

Values replay(Builder& builder, const Function& source, std::span<const Value> arguments,
              absl::FunctionRef<Values(Value value, Values operands)> visit) {
  PRONGHORN_CHECK(arguments.size() == source.parameters.size());
  const Location outer = builder.location();
  std::vector<Value> became(source.size());
  const auto look_up = [&](const Values& values) {
    Values found;
    for (Value value : values) found.push_back(became[value]);
    return found;
  };
  for (Value value = 0; value < source.size(); ++value) {
    const Node& node = source[value];
    if (const auto* parameter = node.get_if<Parameter>()) {
      became[value] = arguments[parameter->index];
    } else if (!node.is<Result>()) {
      builder.set_location(node.location != 0 ? node.location : outer);
      const Values results = visit(value, look_up(node.operands));
      PRONGHORN_CHECK(results.size() == (is_tuple(node.op) ? node.result_count : 1));
      std::ranges::copy(results, became.begin() + first_result(source, value));
    }
  }
  builder.set_location(outer);
  return look_up(source.results);
}

Values parameters_like(Builder& builder, const Function& source) {
  Values parameters;
  for (Value value : source.parameters) parameters.push_back(builder.parameter(source.type(value)));
  return parameters;
}

Region Rewriter::run(const Region& region) {
  if (const auto found = done_.find(region); found != done_.end()) return found->second;
  const Function& source = *region;
  bool regions_changed = false;
  for (const Node& node : source.nodes) {
    if (node.is<Elementwise>() || node.is<View>()) continue;
    if (const auto* loop = node.get_if<While>()) loop_bodies_.insert(loop->body.get());
    for (const Region& inner : regions(node.op)) regions_changed |= run(inner) != inner;
  }
  if (!enter(source) && !regions_changed) return done_[region] = region;
  Builder builder;
  const Values results =
      replay(builder, source, parameters_like(builder, source), [&](Value value, Values operands) {
        Op op = source[value].op;
        for (Region* inner : regions(op)) *inner = done_.at(*inner);
        return rewrite(builder, source, value, std::move(op), std::move(operands));
      });
  return done_[region] = std::move(builder).finish(results);
}

}  // namespace pronghorn::graph
