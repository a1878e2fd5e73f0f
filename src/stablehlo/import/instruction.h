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
      : importer_(importer),
        scope_(scope),
        op_(op),
        operands_(std::move(operands)),
        results_(importer.leaves(op.results)) {}

  // For a rule that leaves part of its work to another: this operation, with something replaced.
  Instruction with(Tensors operands) const { return with(std::move(operands), results_); }
  Instruction with(Tensors operands, Leaves results) const;
  Instruction as(const Operation& op) const;

  Importer& importer() const { return importer_; }
  Builder& builder() const { return scope_.builder(); }
  const Operation& syntax() const { return op_; }
  const Dictionary& attributes() const { return op_.attributes; }

  const Tensors& operands() const { return operands_; }
  Tensor operand(size_t index) const;
  // The operands from `first` on.
  std::span<const Tensor> operands_from(size_t first) const;

  // The types as they are written, whose shapes may be dynamic.
  Leaves declared_operands() const;
  const Leaves& declared_results() const { return results_; }
  const Type& declared_result(size_t index = 0) const;

  DType result_dtype() const;
  // These throw if a shape is neither given nor bounded.
  std::vector<ArrayType> result_types() const;
  const ArrayType& result_type(size_t index = 0) const;

  Tensors call(std::string_view function) const {
    return importer_.call(scope_, function, operands_);
  }

  // All the regions, each taking its own arguments and then `captures`, which this fills. The
  // arguments have the types of `like`, if that is given.
  std::vector<Region> closed_regions(Tensors& captures, std::span<const Tensor> like = {}) const;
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
  Leaves results_;
};

}  // namespace pronghorn::stablehlo
