// Calls, loops and branches, and the tuples and tokens that pass through them.

#include <array>

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

Tensors lower_call(Instruction& op) { return op.call(op.attributes().text("callee")); }

Tensors lower_while(Instruction& op) {
  Tensors captures;
  const std::vector<Region> regions = op.closed_regions(captures, op.operands());
  require(regions.size() == 2, "it needs a condition and a body");
  return add_tuple(op.builder(), graph::While{regions[0], regions[1]},
                   joined(op.operands(), captures), *regions[1]);
}

Tensors branch(Instruction& op, Tensor index) {
  Tensors captures;
  const std::vector<Region> branches = op.closed_regions(captures);
  require(!branches.empty(), "it needs a branch");
  return add_tuple(op.builder(), graph::Case{branches}, joined({&index, 1}, captures),
                   *branches.back());
}

Tensors lower_case(Instruction& op) { return branch(op, op.operand(0)); }

// The true branch comes first.
Tensors lower_if(Instruction& op) { return branch(op, convert(~op.operand(0), DType::kS32)); }

Tensors lower_get_tuple_element(Instruction& op) {
  require(op.syntax().operands.size() == 1, "it takes one tuple");
  const auto& members = op.importer().type(op.syntax().operands[0]).members;
  const int64_t index = op.attributes().integer("index");
  require(index >= 0 && index < std::ssize(members), "the tuple has no element {}", index);
  const Tensor* first = op.operands().data();
  for (int64_t i = 0; i < index; ++i) first += members[i]->leaf_count();
  return {first, first + members[index]->leaf_count()};
}

Tensors lower_barrier(Instruction& op) {
  Tensors results;
  for (Tensor x : op.operands()) {
    results.push_back({x.builder, x.builder->add(graph::Barrier{}, {x}, x.type())});
  }
  return results;
}

// What could run beside the rest of the program runs at once, and its future is its results.
Tensors lower_async_start(Instruction& op) {
  const std::vector<Block>& regions = op.syntax().regions;
  const bool has_arguments = !regions.empty() && regions[0].arguments.count > 0;
  return op.inline_region(0, has_arguments ? op.operands() : Tensors());
}

// Effects run in program order, so a token carries nothing.
Tensors lower_token(Instruction& op) { return {zeros(op.builder(), Type::token().array)}; }

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.after_all", lower_token},
    {"stablehlo.async_done", pass_through},
    {"stablehlo.async_start", lower_async_start},
    {"stablehlo.call", lower_call},
    {"stablehlo.case", lower_case},
    {"stablehlo.create_token", lower_token},
    {"stablehlo.get_tuple_element", lower_get_tuple_element},
    {"stablehlo.if", lower_if},
    {"stablehlo.optimization_barrier", lower_barrier},
    {"stablehlo.tuple", pass_through},
    {"stablehlo.while", lower_while},
});

}  // namespace

Rules control_flow_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
