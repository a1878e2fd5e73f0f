#include "stablehlo/import/scope.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace pronghorn::stablehlo {
namespace {

// Whether a value is made from literals alone, in a node or two. Rebuilding those inside a region
// keeps them visible to folding there.
bool is_literal(const Builder& builder, graph::Value value, int budget = 3) {
  const graph::Node& node = builder.node(value);
  if (node.is<graph::ScalarConstant>() || node.is<graph::Constant>()) return true;
  const bool is_cheap =
      node.is<graph::View>() || (node.is<graph::Elementwise>() && node.type.rank() == 0);
  return budget > 0 && is_cheap && std::ranges::all_of(node.operands, [&](graph::Value operand) {
           return is_literal(builder, operand, budget - 1);
         });
}

Tensor copy_literal(Builder& target, const Builder& source, graph::Value value) {
  const graph::Node& node = source.node(value);
  graph::Values operands;
  for (graph::Value operand : node.operands) {
    operands.push_back(copy_literal(target, source, operand));
  }
  return {&target, target.add(node.op, std::move(operands), node.type)};
}

}  // namespace

Tensor Scope::local(Tensor x) {
  if (x.builder == &builder_) return x;
  require(parent_ != nullptr, "a function uses a value from outside it");
  const Tensor outer = parent_->local(x);
  if (const auto known = locals_.find(outer.value); known != locals_.end()) return known->second;
  const bool rebuilds = is_literal(*outer.builder, outer);
  return locals_[outer.value] =
             rebuilds ? copy_literal(builder_, *outer.builder, outer) : capture(outer);
}

Tensor Scope::capture(Tensor outer) {
  const size_t index =
      std::ranges::find(*captures_, outer.value, &Tensor::value) - captures_->begin();
  if (index == captures_->size()) captures_->push_back(outer);
  declare_captures();
  return capture_parameters_[index];
}

void Scope::declare_captures() {
  while (captures_ != nullptr && capture_parameters_.size() < captures_->size()) {
    const Tensor outer = (*captures_)[capture_parameters_.size()];
    capture_parameters_.push_back({&builder_, builder_.parameter(outer.type())});
  }
}

Region Scope::finish(std::span<const Tensor> results) {
  declare_captures();
  return std::move(builder_).finish(as_values(results));
}

}  // namespace pronghorn::stablehlo
