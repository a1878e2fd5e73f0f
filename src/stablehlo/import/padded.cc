#include "stablehlo/import/padded.h"

namespace pronghorn::stablehlo {
namespace {

Tensor extent_constant(Builder& builder, int64_t extent) {
  require(extent <= INT32_MAX, "beside a bounded axis, an extent must fit 32 bits");
  return constant(builder, Scalar::of_int(DType::kS32, extent));
}

}  // namespace

Padded Padded::whole(Tensor array) {
  Padded padded = {array, {}};
  for (int64_t extent : array.shape()) {
    padded.extents.push_back(extent_constant(*array.builder, extent));
  }
  return padded;
}

bool Padded::is_dynamic(int64_t axis) const {
  return extents[axis].value != extent_constant(*array.builder, array.extent(axis)).value;
}

Tensor Padded::filled(const Dims& axes, Tensor fill) const {
  check_axes("the axes", axes, array.rank());
  Tensor x = array;
  for (int64_t axis : axes) {
    if (!is_dynamic(axis)) continue;
    x = select(iota(*x.builder, {DType::kS32, x.shape()}, axis) < extents[axis], x, fill);
  }
  return x;
}

Tensor Padded::at(std::span<const Tensor> index) const {
  if (index.empty()) return array;
  const ArrayType type = {array.dtype(), index[0].shape()};
  if (array.type().size() == 0) return zeros(*array.builder, type);
  graph::Gather gather = {
      .map = {Dims(array.rank(), 0), Dims(type.rank(), graph::AffineMap::kBroadcast),
              Dims(type.rank(), 0)},
      .starts = {sequence(array.rank()), array.shape()}};
  for (int64_t& limit : gather.starts.limits) --limit;
  return {array.builder, array.builder->add(gather, as_values(joined({&array, 1}, index)), type)};
}

PaddedArrays padded_operands(const Instruction& op) {
  PaddedArrays operands;
  const Leaves declared = op.declared_operands();
  for (size_t i = 0; i < declared.size(); ++i) {
    Padded& operand = operands.emplace_back(Padded::whole(op.operand(i)));
    for (int64_t axis : declared[i]->bounded_axes) operand.extents[axis] = op.operand(++i);
  }
  return operands;
}

Leaves declared_arrays(const Instruction& op) {
  Leaves arrays;
  const Leaves& declared = op.declared_results();
  for (size_t i = 0; i < declared.size(); i += declared[i]->leaf_count()) {
    arrays.push_back(declared[i]);
  }
  return arrays;
}

Tensors leaves_of_results(const Instruction& op, const PaddedArrays& results) {
  const Leaves declared = declared_arrays(op);
  require(declared.size() == results.size(), "it has {} results, not {}", results.size(),
          declared.size());
  Tensors leaves;
  for (size_t i = 0; i < results.size(); ++i) {
    const ArrayType& type = declared[i]->as_array();
    require(results[i].extents.size() == type.rank(), "a result has the wrong rank");
    leaves.push_back(resized(results[i].array, type.shape));
    for (int64_t axis : declared[i]->bounded_axes) {
      leaves.push_back(min(max(results[i].extents[axis], 0), type.shape[axis]));
    }
  }
  return leaves;
}

Tensor resized(Tensor x, const Dims& shape) {
  require(x.rank() == std::ssize(shape), "{} does not have rank {}", to_string(x.type()),
          shape.size());
  if (x.shape() == shape) return x;
  Dims high = shape;
  for (int64_t a = 0; a < x.rank(); ++a) high[a] -= x.extent(a);
  const Dims none(x.rank(), 0);
  return pad(x, zeros(*x.builder, {x.dtype(), {}}), none, high, none);
}

}  // namespace pronghorn::stablehlo
