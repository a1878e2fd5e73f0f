#include "stablehlo/import/scalar_function.h"

#include <algorithm>

#include "graph/rewriter.h"

namespace pronghorn::stablehlo {
namespace {

using namespace graph;

bool is_scalar_node(const Node& node) {
  return node.type.rank() == 0 &&
         (node.is<Parameter>() || node.is<ScalarConstant>() || node.is<Elementwise>());
}

class Flattener : public Rewriter {
  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    if (const auto* call = std::get_if<Call>(&op))
      return builder.inline_call(*call->callee, operands);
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

}  // namespace

Region as_scalar_function(const Region& region) {
  if (std::ranges::all_of(region->nodes, is_scalar_node)) return region;
  Region flat = Flattener().run(region);
  for (const Node& node : flat->nodes) {
    if (!is_scalar_node(node)) {
      fail(Code::kUnimplemented, "its region must be elementwise on scalars, but holds a {}",
           op_name(node.op));
    }
  }
  return flat;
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
