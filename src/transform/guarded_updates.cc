#include "transform/guarded_updates.h"

#include "graph/ops.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// Up to this many elements, choosing between whole arrays is as quick.
constexpr int64_t kSmallArray = 64;

// select(takes, updated, original), as scatters into `original`.
std::optional<Value> guard(Tensor takes, Value updated, Value original, int updates) {
  Builder& builder = *takes.builder;
  if (updated == original) return original;
  if (updates == 0 || !builder.node(updated).is<Result>()) return std::nullopt;
  Node node = builder.node(builder.node(updated).operands[0]);
  const auto* scatter = node.get_if<Scatter>();
  if (scatter == nullptr || node.result_count != 1) return std::nullopt;
  const ArrayType type = builder.type(updated);
  const Tensor update{&builder, node.operands[1]};
  const auto primitive = scatter->combiner ? single_primitive(*scatter->combiner) : std::nullopt;
  const auto identity = primitive ? right_identity(*primitive, type.dtype) : std::nullopt;
  if ((scatter->combiner && !identity) || 4 * update.type().size() > type.size())
    return std::nullopt;
  const std::optional<Value> base = guard(takes, node.operands[0], original, updates - 1);
  if (!base) return std::nullopt;

  const auto at_targets = [&](Value array) {
    Values operands(node.operands.begin() + 1, node.operands.end());
    operands[0] = array;
    return Tensor{&builder, builder.add(Gather{scatter->map, scatter->starts}, operands,
                                        {builder.dtype(array), update.shape()})};
  };
  const Tensor otherwise = identity ? constant(builder, *identity) : at_targets(*base);
  node.operands[1] = select(at_targets(takes), update, otherwise);
  node.operands[0] = *base;
  return builder.add_tuple(node.op, node.operands, {&type, 1})[0];
}

}  // namespace

std::optional<Value> guard_updates(Builder& builder, const Values& select, size_t updated_operand,
                                   int updates) {
  if (updates == 0 || builder.type(select[0]).size() <= kSmallArray) return std::nullopt;
  const Tensor predicate{&builder, select[0]};
  return guard(updated_operand == 1 ? predicate : ~predicate, select[updated_operand],
               select[3 - updated_operand], updates);
}

}  // namespace pronghorn::transform
