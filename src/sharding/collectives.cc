#include "sharding/collectives.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/devices.h"
#include "graph/rewriter.h"
#include "sharding/embedder.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;
using runtime::ExchangeSpec;
using Groups = std::vector<Dims>;

// An all-reduce in two rounds moves each byte twice, and in one round once for each member. A round
// costs about as much as this many bytes, in a process or between two.
constexpr int64_t kBytesOfARound = 64 << 10;
// A chain of operations fuses with its users, but its code grows with the group.
constexpr int64_t kMaxWrittenOutTerms = 8;

Tensor exchange(Tensor x, ExchangeSpec spec) {
  ArrayType type = x.type();
  if (spec.kind == ExchangeSpec::Kind::kGather) {
    type.shape.insert(type.shape.begin(), std::ssize(spec.groups[0]));
  }
  const Library call = {.spec = std::make_shared<const runtime::RoutineSpec>(std::move(spec)),
                        .has_effects = true};
  return {x.builder, x.builder->add_tuple(call, {x}, {&type, 1})[0]};
}

// These two give a stack with one entry from each member.
Tensor gather(Tensor x, const Groups& groups) {
  return exchange(x, {ExchangeSpec::Kind::kGather, groups});
}

Tensor deal(Tensor x, int64_t axis, const Groups& groups) {
  Dims shape = x.shape();
  shape[axis] /= std::ssize(groups[0]);
  shape.insert(shape.begin() + axis, std::ssize(groups[0]));
  const Dims order = join({{axis}}, other_axes(std::ssize(shape), {{axis}}));
  return exchange(transpose(reshape(x, shape), order), {ExchangeSpec::Kind::kAllToAll, groups});
}

Tensor join_stack(Tensor stack, int64_t axis) {
  Dims order = other_axes(stack.rank(), {{0}});
  Dims shape = pick(stack.shape(), order);
  order.insert(order.begin() + axis, 0);
  shape[axis] *= stack.extent(0);
  return reshape(transpose(stack, order), shape);
}

// A reduction accumulates narrow floats in f32.
Tensor combine_stack(Tensor stack, Primitive combiner) {
  const DType dtype = stack.dtype();
  const bool is_narrow = is_float(dtype) && !is_native(dtype);
  if (combiner == Primitive::kAdd && is_narrow) {
    return convert(combine_stack(convert(stack, DType::kF32), combiner), dtype);
  }
  const std::optional<Scalar> identity = right_identity(combiner, dtype);
  if (stack.extent(0) > kMaxWrittenOutTerms && identity && info(combiner).commutative) {
    return reduce(combiner, stack, constant(*stack.builder, *identity), {0});
  }
  Tensor total = index_axis(stack, 0, 0);
  for (int64_t i = 1; i < stack.extent(0); ++i) {
    total = apply(combiner, total, index_axis(stack, 0, i));
  }
  return total;
}

Tensor all_reduce(Tensor x, const CollectiveSpec& spec) {
  const int64_t members = std::ssize(spec.groups[0]);
  if ((members - 2) * x.type().bytes() <= kBytesOfARound) {
    return combine_stack(gather(x, spec.groups), spec.combiner);
  }
  const int64_t size = x.type().size();
  const Tensor padded = pad(reshape(x, {size}), zeros(*x.builder, {x.dtype(), {}}), {0},
                            {round_up(size, members) - size}, {0});
  const Tensor share = combine_stack(deal(padded, 0, spec.groups), spec.combiner);
  return reshape(slice_axis(join_stack(gather(share, spec.groups), 0), 0, 0, size), x.shape());
}

Tensor lower(Tensor x, const CollectiveSpec& spec) {
  using enum CollectiveSpec::Kind;
  switch (spec.kind) {
    case kAllGather: return join_stack(gather(x, spec.groups), spec.joined_axis);
    case kAllReduce: return all_reduce(x, spec);
    case kReduceScatter: return combine_stack(deal(x, spec.split_axis, spec.groups), spec.combiner);
    case kAllToAll: return join_stack(deal(x, spec.split_axis, spec.groups), spec.joined_axis);
    case kPermute:
      return exchange(x, {.kind = ExchangeSpec::Kind::kPermute, .sources = spec.sources});
  }
  PRONGHORN_UNREACHABLE();
}

class Lowerer : public Rewriter {
 public:
  bool has_exchanges = false;

 private:
  bool enter(const Function& source) override {
    return std::ranges::any_of(source.nodes, [](const Node& node) {
      return node.is<Collective>() || node.is<Annotation>() || node.is<Manual>() ||
             is_for_embedder(node.op);
    });
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    if (std::holds_alternative<Annotation>(op)) {
      require(builder.type(operands[0]) == source.type(value),
              "a manual region has no axes left to take");
      return operands;
    }
    if (is_for_embedder(op)) {
      tell_embedder(std::get<Library>(op));
      return operands;
    }
    if (const auto* manual = std::get_if<Manual>(&op)) {
      return builder.inline_call(*manual->body, operands);
    }
    if (const auto* collective = std::get_if<Collective>(&op)) {
      has_exchanges = true;
      return {lower({&builder, operands[0]}, *collective->spec)};
    }
    return clone(builder, source, value, std::move(op), std::move(operands));
  }
};

}  // namespace

Exchanges lower_collectives(const Region& main) {
  Lowerer lowerer;
  Region lowered = lowerer.run(main);
  return {std::move(lowered), lowerer.has_exchanges};
}

}  // namespace pronghorn::sharding
