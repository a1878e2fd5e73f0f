#include "graph/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace pronghorn::graph {
namespace {

Tensor device_index(Builder& builder) {
  // One spec, so that the builder merges the calls.
  static const auto* const kCall =
      new Library{std::make_shared<const runtime::RoutineSpec>(runtime::DeviceIndexSpec{})};
  return {&builder, builder.add_tuple(*kCall, {}, {{ArrayType{DType::kS32, {}}}})[0]};
}

}  // namespace

std::string to_string(const ShardingNote& note) {
  static constexpr std::array kNames = {"constraint", "enter", "leave"};
  if (note.kind == ShardingNote::Kind::kGroup) return fmt::format("group {}", note.group);
  return fmt::format("{} {}", kNames[static_cast<size_t>(note.kind)],
                     to_string(note.request.sharding));
}

std::string to_string(const CollectiveSpec& spec) {
  static constexpr std::array kNames = {"all_gather", "all_reduce", "reduce_scatter", "all_to_all"};
  if (spec.kind == CollectiveSpec::Kind::kPermute) {
    return "permute from " + pronghorn::to_string(spec.sources);
  }
  std::string text = kNames[static_cast<size_t>(spec.kind)];
  for (const Dims& group : spec.groups) text += " " + pronghorn::to_string(group);
  return text;
}

Tensor annotate(Tensor x, ShardingNote note) {
  ArrayType type = x.type();
  const Sharding& sharding = note.request.sharding;
  if (note.kind == ShardingNote::Kind::kEnter) {
    require(sharding.fitted_to(type.shape) == sharding,
            "the mesh does not divide an array of shape {} evenly",
            pronghorn::to_string(type.shape));
    type = sharding.piece_of(type);
  } else if (note.kind == ShardingNote::Kind::kLeave) {
    for (int64_t axis = 0; axis < type.rank(); ++axis) type.shape[axis] *= sharding.pieces(axis);
  }
  const bool is_kept = note.kind == ShardingNote::Kind::kGroup;
  const Annotation op = {std::make_shared<const ShardingNote>(std::move(note)), is_kept};
  return {x.builder, x.builder->add(op, {x}, type)};
}

Tensor collective(Tensor x, CollectiveSpec spec) {
  ArrayType type = x.type();
  if (spec.kind == CollectiveSpec::Kind::kPermute) {
    if (spec.sources == sequence(std::ssize(spec.sources))) return x;
    if (std::ranges::max(spec.sources) < 0) return zeros(*x.builder, type);
  } else {
    const int64_t members = std::ssize(spec.groups[0]);
    if (members == 1) return x;
    if (spec.splits()) {
      require(type.shape[spec.split_axis] % members == 0,
              "an axis of extent {} cannot be split between {} devices",
              type.shape[spec.split_axis], members);
      type.shape[spec.split_axis] /= members;
    }
    if (spec.joins()) type.shape[spec.joined_axis] *= members;
  }
  const Collective op = {std::make_shared<const CollectiveSpec>(std::move(spec))};
  return {x.builder, x.builder->add(op, {x}, type)};
}

Tensor gather_stack(Tensor x, std::vector<Dims> groups) {
  return collective(reshape(x, join({{1}}, x.shape())),
                    {CollectiveSpec::Kind::kAllGather, std::move(groups)});
}

Tensor per_device(Builder& builder, const Dims& values, DType dtype) {
  const int64_t count = std::ssize(values);
  if (std::ranges::count(values, values[0]) == count) {
    return constant(builder, Scalar::of_int(dtype, values[0]));
  }
  const Tensor index = device_index(builder);
  if (values == sequence(count)) return convert(index, dtype);
  const Tensor table =
      constant(builder, {DType::kS64, {count}}, Bytes(std::as_bytes(std::span(values))));
  return convert(reshape(dynamic_slice(table, {&index, 1}, {1}), {}), dtype);
}

}  // namespace pronghorn::graph
