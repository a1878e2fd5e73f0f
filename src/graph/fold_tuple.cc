#include "graph/folding.h"
#include "graph/ops.h"

namespace pronghorn::graph {
namespace {

// Equal combiners become one object, so that equal reductions merge.
std::optional<Primitive> share_combiner(Region& region) {
  const std::optional<Primitive> primitive = single_primitive(*region);
  if (primitive) region = combiner(*primitive, region->type(region->parameters[0]).dtype);
  return primitive;
}

std::optional<Values> fold_reduce(Builder& builder, Node& node,
                                  std::span<const ArrayType> results) {
  auto& reduce = std::get<Reduce>(node.op);
  const std::optional<Primitive> primitive = share_combiner(reduce.combiner);
  const Dims& shape = results[0].shape;
  const auto initial = [&](size_t i) {
    return broadcast({&builder, node.operands[results.size() + i]}, shape);
  };
  const int64_t terms = product(pick(builder.shape(node.operands[0]), reduce.axes));
  if (terms == 0) {
    Values initials;
    for (size_t i = 0; i < results.size(); ++i) initials.push_back(initial(i));
    return initials;
  }
  if (terms == 1 && primitive) {
    return Values{apply(*primitive, initial(0), reshape({&builder, node.operands[0]}, shape))};
  }
  return std::nullopt;
}

std::optional<Values> fold_scatter(Builder& builder, Node& node,
                                   std::span<const ArrayType> results) {
  auto& scatter = std::get<Scatter>(node.op);
  const auto* updates = node.operands.begin() + results.size();
  Values untouched(node.operands.cbegin(), updates);
  Values replacements(updates, updates + results.size());
  const Dims shape = builder.shape(*updates);
  if (product(shape) == 0 || results[0].size() == 0 ||
      !fold_starts(builder, scatter.map, scatter.starts, node.operands, scatter.clamps)) {
    return untouched;
  }
  scatter.map = scatter.map.canonical(shape);
  const auto primitive = scatter.combiner ? share_combiner(scatter.combiner) : std::nullopt;
  const bool covers_all = scatter.starts.axes.empty() && shape == results[0].shape &&
                          scatter.map == AffineMap::identity(std::ssize(shape)).canonical(shape);
  if (covers_all && !scatter.combiner) return replacements;
  if (covers_all && primitive) {
    return Values{apply(*primitive, {&builder, untouched[0]}, {&builder, replacements[0]})};
  }
  return std::nullopt;
}

std::optional<Values> fold_case(Builder& builder, const Node& node) {
  const std::vector<Region>& branches = node.as<Case>().branches;
  const std::optional<Scalar> index = splat_value(builder.function(), node.operands[0]);
  if (!index && branches.size() > 1) return std::nullopt;
  const Region& taken =
      index && index->bits < branches.size() ? branches[index->bits] : branches.back();
  return builder.inline_call(*taken, std::span(node.operands).subspan(1));
}

}  // namespace

std::optional<Values> fold_tuple(Builder& builder, Node& node, std::span<const ArrayType> results) {
  if (node.is<Reduce>()) return fold_reduce(builder, node, results);
  if (node.is<Scatter>()) return fold_scatter(builder, node, results);
  if (node.is<Case>()) return fold_case(builder, node);
  if (auto* library = std::get_if<Library>(&node.op)) {
    library->aliased_operands.resize(results.size(), -1);
  }
  return std::nullopt;
}

}  // namespace pronghorn::graph
