#include "stablehlo/import/scalar_function.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/rewriter.h"
#include "stablehlo/import/loop.h"

namespace pronghorn::stablehlo {
namespace {

using namespace graph;

// In nodes. A larger function stays a call, so that calls of calls do not grow exponentially.
constexpr Value kMaxFlattenedSize = 1 << 13;

class Flattener : public Rewriter {
  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    const auto is_large = [](const Region& region) { return region->size() > kMaxFlattenedSize; };
    if (std::ranges::any_of(regions(std::as_const(op)), is_large)) {
      return clone(builder, source, value, std::move(op), std::move(operands));
    }
    if (const auto* call = std::get_if<Call>(&op)) {
      return builder.inline_call(*call->callee, operands);
    }
    if (std::holds_alternative<Barrier>(op)) return operands;
    const auto* choice = std::get_if<Case>(&op);
    if (choice == nullptr) return clone(builder, source, value, std::move(op), std::move(operands));
    const auto branch = [&](size_t index) {
      return builder.inline_call(*choice->branches[index], std::span(operands).subspan(1));
    };
    Values results = branch(choice->branches.size() - 1);
    for (size_t index = 0; index + 1 < choice->branches.size(); ++index) {
      const Tensor is_taken = equal(Tensor{&builder, operands[0]}, index);
      const Values taken = branch(index);
      for (size_t i = 0; i < results.size(); ++i) {
        results[i] = select(is_taken, {&builder, taken[i]}, {&builder, results[i]});
      }
    }
    return results;
  }
};

Tensors map_in_loop(const Function& function, std::span<const Tensor> arguments) {
  const int64_t count = arguments[0].type().size();
  Tensors results;
  for (Value result : function.results) {
    results.push_back(zeros(*arguments[0].builder, {function.type(result).dtype, {count}}));
  }
  const auto map_one = [&](Tensor step, std::span<const Tensor> state) {
    const Values elements = as_values(take_each(state.last(arguments.size()), step));
    const Values mapped = step.builder->inline_call(function, elements);
    return put_each(state.first(mapped.size()), step, as_tensors(*step.builder, mapped));
  };
  return reshape_each(counted_loop(count, results, flatten_each(arguments), map_one),
                      arguments[0].shape());
}

}  // namespace

bool is_elementwise(const Function& function) {
  return std::ranges::all_of(function.nodes, [](const Node& node) {
    return node.type.rank() == 0 &&
           (node.is<Parameter>() || node.is<ScalarConstant>() || node.is<Elementwise>());
  });
}

Region as_scalar_function(const Region& region) {
  const auto is_scalar = [&](Value value) { return region->type(value).rank() == 0; };
  require(!region->results.empty() && std::ranges::all_of(region->results, is_scalar) &&
              std::ranges::all_of(region->parameters, is_scalar),
          "its region must take and return scalars");
  if (is_elementwise(*region)) return region;
  const Region flat = Flattener().run(region);
  return is_elementwise(*flat) ? flat : region;
}

Tensors map_elements(const Function& function, std::span<const Tensor> arguments) {
  require(!arguments.empty() && arguments.size() == function.parameters.size(),
          "its region has the wrong number of parameters");
  Builder& builder = *arguments[0].builder;
  const Dims shape = arguments[0].shape();
  for (size_t i = 0; i < arguments.size(); ++i) {
    require(arguments[i].type() == ArrayType{function.type(function.parameters[i]).dtype, shape},
            "its operands do not fit its region's parameters");
  }
  if (!is_elementwise(function)) return map_in_loop(function, arguments);
  const auto lift = [&](Value value, Values operands) -> Values {
    const Node& node = function[value];
    if (const auto* scalar = node.get_if<ScalarConstant>()) {
      return {constant(builder, scalar->value, shape)};
    }
    return {builder.add(node.op, std::move(operands), {node.type.dtype, shape})};
  };
  return as_tensors(builder, replay(builder, function, as_values(arguments), lift));
}

Tensors promote_for(const Function& function, std::span<const Tensor> arrays) {
  require(arrays.size() <= function.parameters.size(), "its region has too few parameters");
  Tensors promoted;
  for (Tensor x : arrays) {
    promoted.push_back(convert(x, function.type(function.parameters[promoted.size()]).dtype));
  }
  return promoted;
}

Tensors scalar_parameters(Builder& builder, std::span<const DType> dtypes) {
  Tensors parameters;
  for (DType dtype : dtypes) parameters.push_back({&builder, builder.parameter({dtype, {}})});
  return parameters;
}

}  // namespace pronghorn::stablehlo
