#include "schedule/tiling/axis_classes.h"

#include <algorithm>
#include <numeric>

#include "graph/axis_rules.h"
#include "graph/rewriter.h"
#include "schedule/stored_values.h"

namespace pronghorn::schedule {

using namespace graph;

namespace {

// The reduction in `while any(mask)`, if the body changes no lane where the mask is false.
std::optional<Value> lane_test(const While& loop) {
  const Function& condition = *loop.condition;
  const Node& result = condition[condition.results[0]];
  if (!result.is<Result>()) return std::nullopt;
  const Node& any = condition[result.operands[0]];
  if (!any.is<Reduce>() || single_primitive(*any.as<Reduce>().combiner) != Primitive::kOr) {
    return std::nullopt;
  }
  // In one builder, equal computations are one value.
  Builder both;
  const Values parameters = parameters_like(both, condition);
  const Value test = both.inline_call(condition, parameters)[0];
  const Values next = both.inline_call(*loop.body, parameters);
  if (!both.node(test).is<Result>()) return std::nullopt;
  const Value mask = both.node(both.node(test).operands[0]).operands[0];
  const bool is_negated = both.node(mask).is(Primitive::kNot);
  const Value wanted =
      strip_index_maps(both.function(), is_negated ? both.node(mask).operands[0] : mask);
  if (both.type(wanted).size() != both.type(mask).size()) return std::nullopt;
  for (size_t i = 0; i < next.size(); ++i) {
    const Node& select = both.node(next[i]);
    if (!select.is(Primitive::kSelect)) return std::nullopt;
    const Value predicate = strip_index_maps(both.function(), select.operands[0]);
    const bool keeps_when_false =
        select.operands[2] == parameters[i] && predicate == strip_index_maps(both.function(), mask);
    const bool keeps_when_true =
        is_negated && select.operands[1] == parameters[i] && predicate == wanted;
    if (!keeps_when_false && !keeps_when_true) return std::nullopt;
  }
  return result.operands[0];
}

}  // namespace

size_t AxisClasses::find(const Function& function, Value value, int64_t axis) {
  return root(first_axis_.at(&function)[value] + axis);
}

bool AxisClasses::has_long_rows(size_t lanes, int64_t length) {
  return std::ranges::none_of(states_, [&](Ref state) {
    const Dims& shape = state.function.type(state.value).shape;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (find(state.function, state.value, axis) != lanes) continue;
      return product(std::span(shape).subspan(axis + 1)) < length;
    }
    return false;
  });
}

std::optional<HashMap<const Function*, Dims>> AxisClasses::members(size_t wanted) {
  HashMap<const Function*, Dims> axes;
  for (const auto& [function, first] : first_axis_) {
    Dims& found = axes[function] = Dims(function->size(), kWhole);
    for (Value value = 0; value < function->size(); ++value) {
      for (int64_t axis = 0; axis < function->type(value).rank(); ++axis) {
        if (root(first[value] + axis) != wanted) continue;
        if (std::exchange(found[value], axis) != kWhole) return std::nullopt;
      }
    }
  }
  return axes;
}

size_t AxisClasses::root(size_t id) {
  while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
  return id;
}

void AxisClasses::unite(size_t a, size_t b) {
  extents_[a] = std::gcd(extents_[a], extents_[b]);
  parents_[b] = a;
}

void AxisClasses::unite_all(Ref a, Ref b) {
  for (int64_t axis = 0; axis < a.function.type(a.value).rank(); ++axis) {
    unite(find(a.function, a.value, axis), find(b.function, b.value, axis));
  }
}

void AxisClasses::add_loop(const While& loop) {
  const Function& body = *loop.body;
  if (first_axis_.contains(&body)) return;
  const bool tests_lanes = !loop.condition->has_effects && !body.has_effects;
  add_function(*loop.condition, tests_lanes ? lane_test(loop) : std::nullopt);
  add_function(body, std::nullopt);
  for (size_t i = 0; i < body.parameters.size(); ++i) {
    unite_all({body, body.parameters[i]}, {*loop.condition, loop.condition->parameters[i]});
    if (i >= body.results.size()) continue;
    unite_all({body, body.parameters[i]}, {body, body.results[i]});
    states_.push_back({body, body.parameters[i]});
  }
}

void AxisClasses::add_function(const Function& function, std::optional<Value> exempt) {
  if (first_axis_.contains(&function)) return;
  std::vector<size_t> first;
  for (const Node& node : function.nodes) {
    first.push_back(parents_.size());
    for (int64_t extent : node.type.shape) {
      parents_.push_back(parents_.size());
      extents_.push_back(extent);
    }
  }
  first_axis_[&function] = std::move(first);
  for (Value value = 0; value < function.size(); ++value) {
    const Node& node = function[value];
    has_products_ |= node.is<Dot>();
    if (node.is<While>() || node.is<Case>() || node.is<Call>()) {
      add_regions(function, value);
    } else if (!node.is<Parameter>() && !node.is<Result>() && value != exempt) {
      add_op(function, value);
    }
  }
}

void AxisClasses::add_regions(const Function& function, Value value) {
  const Node& node = function[value];
  const auto* loop = node.get_if<While>();
  if (loop != nullptr) add_loop(*loop);
  for (const Region& region : regions(node.op)) {
    add_function(*region, std::nullopt);
    for (size_t i = 0; i < region->parameters.size(); ++i) {
      unite_all({function, node.operands[i + (node.is<Case>() ? 1 : 0)]},
                {*region, region->parameters[i]});
    }
    for (uint32_t i = 0; i < node.result_count && (loop == nullptr || region == loop->body); ++i) {
      unite_all({function, result_of(value, i)}, {*region, region->results[i]});
    }
  }
}

// Joins the axes that each rule ties together, and rules out every axis that no rule mentions.
void AxisClasses::add_op(const Function& function, Value value) {
  const Node& node = function[value];
  Values arrays = node.operands;
  for (Value result = first_result(function, value); result <= value + node.result_count;
       ++result) {
    arrays.push_back(result);
  }
  absl::InlinedVector<uint64_t, 8> mentioned(arrays.size());
  for (int64_t axis = 0; axis < count_loop_axes(function, value); ++axis) {
    std::optional<AxisRule> rule = axis_rule(function, value, axis);
    if (!rule || rule->result_axis == AxisRule::kSummed) continue;
    rule->operand_axes.resize(arrays.size(), rule->result_axis);
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (rule->operand_axes[i] == kWhole) continue;
      mentioned[i] |= uint64_t{1} << rule->operand_axes[i];
      unite(find(function, arrays[i], rule->operand_axes[i]),
            find(function, arrays.back(), rule->result_axis));
    }
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    for (int64_t axis = 0; axis < function.type(arrays[i]).rank(); ++axis) {
      if ((mentioned[i] >> axis & 1) == 0) extents_[find(function, arrays[i], axis)] = 1;
    }
  }
}

}  // namespace pronghorn::schedule
