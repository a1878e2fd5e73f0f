#include "stablehlo/import/instruction.h"

#include <deque>

#include "stablehlo/import/scalar_function.h"

namespace pronghorn::stablehlo {

Instruction Instruction::with(Tensors operands, Leaves results) const {
  Instruction changed(importer_, scope_, op_, std::move(operands));
  changed.results_ = std::move(results);
  return changed;
}

Instruction Instruction::as(const Operation& op) const {
  Instruction changed(importer_, scope_, op, operands_);
  changed.results_ = results_;
  return changed;
}

Tensor Instruction::operand(size_t index) const {
  require(index < operands_.size(), "it has too few operands");
  return operands_[index];
}

std::span<const Tensor> Instruction::operands_from(size_t first) const {
  require(first <= operands_.size(), "it has too few operands");
  return std::span(operands_).subspan(first);
}

Leaves Instruction::declared_operands() const {
  Leaves all;
  for (ValueId operand : op_.operands) {
    for (const Type* leaf : importer_.type(operand).leaves()) all.push_back(leaf);
  }
  return all;
}

const Type& Instruction::declared_result(size_t index) const {
  require(index < results_.size(), "it has too few results");
  return *results_[index];
}

DType Instruction::result_dtype() const {
  const Type& declared = declared_result();
  return declared.kind == Type::Kind::kUnshaped ? declared.array.dtype : declared.as_array().dtype;
}

std::vector<ArrayType> Instruction::result_types() const {
  std::vector<ArrayType> types;
  for (const Type* leaf : results_) types.push_back(leaf->as_array());
  return types;
}

const ArrayType& Instruction::result_type(size_t index) const {
  return declared_result(index).as_array();
}

const Block& Instruction::block(size_t index) const {
  require(index < op_.regions.size(), "it has too few regions");
  return op_.regions[index];
}

std::vector<Region> Instruction::closed_regions(Tensors& captures,
                                                std::span<const Tensor> like) const {
  // No region can be finished until the last has said what it captures.
  std::deque<Scope> scopes;
  std::vector<Tensors> results;
  for (const Block& body : op_.regions) {
    Scope& scope = scopes.emplace_back(scope_, captures);
    const Tensors parameters =
        like.empty() ? importer_.parameters(scope, body) : parameters_like(scope.builder(), like);
    results.push_back(importer_.inline_block(scope, body, parameters));
  }
  std::vector<Region> regions;
  regions.reserve(scopes.size());
  for (Scope& scope : scopes) regions.push_back(scope.finish(results[regions.size()]));
  return regions;
}

Region Instruction::scalar_region(size_t index) const {
  const Block& body = block(index);
  Tensors captures;
  Scope scope(scope_, captures);
  const Tensors results = importer_.inline_block(scope, body, importer_.parameters(scope, body));
  if (!captures.empty()) {
    fail(Code::kUnimplemented, "its region uses a value from outside that is not a constant");
  }
  return as_scalar_function(scope.finish(results));
}

Tensors Instruction::inline_region(size_t index, std::span<const Tensor> arguments) const {
  return importer_.inline_block(scope_, block(index), arguments);
}

}  // namespace pronghorn::stablehlo
