#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "stablehlo/import/importer.h"

namespace pronghorn::stablehlo {

// The operation that a rule is lowering. Tuples are flattened, and what it lacks is an Error.
class Instruction {
 public:
  Instruction(Importer& importer, Scope& scope, const Operation& op, Tensors operands)
      : importer_(importer), scope_(scope), op_(op), operands_(std::move(operands)) {}

  Importer& importer() const { return importer_; }
  Builder& builder() const { return scope_.builder(); }
  const Operation& syntax() const { return op_; }
  const Dictionary& attributes() const { return op_.attributes; }

  const Tensors& operands() const { return operands_; }
  Tensor operand(size_t index) const;
  // The operands from `first` on.
  std::span<const Tensor> operands_from(size_t first) const;

  std::vector<ArrayType> result_types() const;
  const ArrayType& result_type(size_t index = 0) const;

  // Adds a tuple op that has this operation's result types.
  Tensors add_tuple(graph::Op op, std::span<const Tensor> operands) const;

  // All the regions, each taking its own arguments and then `captures`, which this fills.
  std::vector<Region> closed_regions(Tensors& captures) const;
  // A region that computes scalars from its scalar arguments alone, with its calls inlined.
  Region scalar_region(size_t index) const;
  // Lowers a region in place.
  Tensors inline_region(size_t index, std::span<const Tensor> arguments) const;

 private:
  const Block& block(size_t index) const;

  Importer& importer_;
  Scope& scope_;
  const Operation& op_;
  Tensors operands_;
};

}  // namespace pronghorn::stablehlo
