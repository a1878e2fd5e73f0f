// StableHLO's collectives, with their four ways of naming devices turned into indices in the run.

#include <algorithm>
#include <array>

#include "graph/devices.h"
#include "stablehlo/import/rules.h"
#include "stablehlo/import/scalar_function.h"
#include "stablehlo/import/shardings.h"

namespace pronghorn::stablehlo {
namespace {

using graph::CollectiveSpec;
using Groups = std::vector<Dims>;
using enum CollectiveSpec::Kind;

// What the numbers in an op's groups are.
enum class Naming : uint8_t { kReplicas, kPartitions, kWholeReplicas, kDevices };

DeviceCounts device_counts(const Instruction& op) { return op.importer().shardings().devices(); }

Naming naming_of(const Instruction& op, Naming with_channel) {
  if (op.attributes().flag("use_global_device_ids")) return Naming::kDevices;
  const bool has_channel =
      op.attributes().find("channel_id") != nullptr && op.attributes().integer("channel_id") > 0;
  return has_channel ? with_channel : Naming::kReplicas;
}

// The rows of a matrix of numbers below `limit`, without the -1s that pad short ones.
Groups read_rows(const Instruction& op, std::string_view name, int64_t limit) {
  if (const auto* mesh_axes = op.attributes().get_if<Dictionary>(name)) {
    if (limit == 1) return {};
    if (limit == device_counts(op).partitions) return op.importer().shardings().groups(*mesh_axes);
    fail(Code::kUnimplemented, "groups of replicas cannot be given as axes of a mesh");
  }
  const auto& matrix = op.attributes().get<Elements>(name);
  const ArrayType& type = matrix.type->array;
  if (type.size() == 0) return {};
  require(type.rank() == 2 && is_integer(type.dtype) && type.shape[0] <= limit &&
              type.shape[1] <= std::max<int64_t>(limit, 2),
          "'{}' must be a matrix of numbers below {}", name, limit);
  Groups rows(type.shape[0]);
  for (int64_t i = 0; i < type.size(); ++i) {
    const int64_t number = matrix[i].to_int();
    require(number >= -1 && number < limit, "'{}' holds {}, but there are only {}", name, number,
            limit);
    if (number >= 0) rows[i / type.shape[1]].push_back(number);
  }
  std::erase(rows, Dims());
  return rows;
}

// No rows stand for one of everything, if `has_default`.
Groups read_devices(const Instruction& op, std::string_view name, Naming naming, bool has_default) {
  const auto [replicas, partitions] = device_counts(op);
  const int64_t limit = naming == Naming::kDevices      ? replicas * partitions
                        : naming == Naming::kPartitions ? partitions
                                                        : replicas;
  Groups rows = read_rows(op, name, limit);
  if (rows.empty() && has_default) rows = {sequence(limit)};
  if (naming == Naming::kDevices) return rows;
  const bool names_partitions = naming == Naming::kPartitions;
  Groups groups;
  for (const Dims& row : rows) {
    for (int64_t other = 0; other < (names_partitions ? replicas : partitions); ++other) {
      if (other == 0 || naming != Naming::kWholeReplicas) groups.emplace_back();
      for (int64_t number : row) {
        groups.back().push_back(names_partitions ? other * partitions + number
                                                 : number * partitions + other);
      }
    }
  }
  return groups;
}

Groups read_groups(const Instruction& op, Naming with_channel) {
  Groups groups = read_devices(op, "replica_groups", naming_of(op, with_channel), true);
  Dims all;
  for (const Dims& group : groups) all.insert(all.end(), group.begin(), group.end());
  std::ranges::sort(all);
  require(all == sequence(device_counts(op).total()), "its groups must hold each device once");
  return groups;
}

bool are_even(const Groups& groups) {
  return std::ranges::all_of(groups, [&](const Dims& g) { return g.size() == groups[0].size(); });
}

Groups read_even_groups(const Instruction& op, Naming with_channel) {
  Groups groups = read_groups(op, with_channel);
  require(are_even(groups), "its groups must be of one size");
  return groups;
}

template <typename Lower>
Tensors for_each_operand(const Instruction& op, const Lower& lower) {
  Tensors results;
  for (Tensor x : op.operands()) results.push_back(lower(x));
  return results;
}

Tensor combine(const graph::Function& combiner, Tensor a, Tensor b) {
  const Tensors results = map_elements(combiner, {{a, b}});
  require(results.size() == 1, "its region must have one result");
  return results[0];
}

// Along the first axis.
Tensor combine_all(const graph::Function& combiner, Tensor stack) {
  Tensor total = index_axis(stack, 0, 0);
  for (int64_t i = 1; i < stack.extent(0); ++i) {
    total = combine(combiner, total, index_axis(stack, 0, i));
  }
  return total;
}

// Each device gets every operand, and combines those of its own group.
Tensor reduce_in_uneven_groups(const graph::Function& combiner, Tensor x, const Groups& groups,
                               int64_t devices) {
  Builder& builder = *x.builder;
  const Tensor stack = gather_stack(x, {sequence(devices)});
  Tensor total = x;
  for (size_t turn = 0; turn < std::ranges::max(groups, {}, &Dims::size).size(); ++turn) {
    Dims members(devices, -1);
    for (const Dims& group : groups) {
      for (int64_t device : group) members[device] = turn < group.size() ? group[turn] : -1;
    }
    Tensors starts(stack.rank(), zeros(builder, {DType::kS32, {}}));
    starts[0] = per_device(builder, members, DType::kS32);
    const Tensor term = reshape(dynamic_slice(stack, starts, join({{1}}, x.shape())), x.shape());
    total = turn == 0 ? term : select(starts[0] < 0, total, combine(combiner, total, term));
  }
  return total;
}

Tensors lower_all_reduce(Instruction& op) {
  const Groups groups = read_groups(op, Naming::kWholeReplicas);
  const Region combiner = op.scalar_region(0);
  return for_each_operand(op, [&](Tensor x) {
    x = promote_for(*combiner, {&x, 1})[0];
    if (!are_even(groups)) {
      return reduce_in_uneven_groups(*combiner, x, groups, device_counts(op).total());
    }
    const std::optional<Primitive> primitive = single_primitive(*combiner);
    return primitive ? collective(x, {.kind = kAllReduce, .groups = groups, .combiner = *primitive})
                     : combine_all(*combiner, gather_stack(x, groups));
  });
}

Tensors lower_reduce_scatter(Instruction& op) {
  const Region combiner = op.scalar_region(0);
  const Tensor x = promote_for(*combiner, {{op.operand(0)}})[0];
  CollectiveSpec spec = {kReduceScatter, read_even_groups(op, Naming::kWholeReplicas),
                         op.attributes().axis("scatter_dimension", x.rank())};
  if (const std::optional<Primitive> primitive = single_primitive(*combiner)) {
    spec.combiner = *primitive;
    return {collective(x, spec)};
  }
  const Tensor row = reshape(x, join({{1}}, x.shape()));
  return {combine_all(*combiner, collective(row, {kAllToAll, spec.groups, spec.split_axis + 1}))};
}

Tensors lower_all_gather(Instruction& op) {
  const Groups groups = read_even_groups(op, Naming::kWholeReplicas);
  return for_each_operand(op, [&](Tensor x) {
    const int64_t axis = op.attributes().axis("all_gather_dim", x.rank());
    return collective(x, {.kind = kAllGather, .groups = groups, .joined_axis = axis});
  });
}

Tensors lower_all_to_all(Instruction& op) {
  const Groups groups = read_even_groups(op, Naming::kPartitions);
  return for_each_operand(op, [&](Tensor x) {
    return collective(x, {kAllToAll, groups, op.attributes().axis("split_dimension", x.rank()),
                          op.attributes().axis("concat_dimension", x.rank())});
  });
}

// The first device of each row sends to those from `first_receiver` on. The others get zeros.
Tensors send_along_rows(Instruction& op, const Groups& rows, size_t first_receiver) {
  Dims sources(device_counts(op).total(), runtime::ExchangeSpec::kNoSource);
  for (const Dims& row : rows) {
    for (int64_t receiver : std::span(row).subspan(first_receiver)) {
      require(std::exchange(sources[receiver], row[0]) < 0, "it sends to one device twice");
    }
  }
  return for_each_operand(
      op, [&](Tensor x) { return collective(x, {.kind = kPermute, .sources = sources}); });
}

Tensors lower_collective_permute(Instruction& op) {
  const Naming naming = naming_of(op, Naming::kPartitions);
  return send_along_rows(op, read_devices(op, "source_target_pairs", naming, false), 1);
}

Tensors lower_collective_broadcast(Instruction& op) {
  if (op.attributes().flag("has_dynamic_root")) {
    fail(Code::kUnimplemented, "a dynamic root is not supported");
  }
  const Naming naming = naming_of(op, Naming::kPartitions);
  return send_along_rows(op, read_devices(op, "replica_groups", naming, true), 0);
}

Tensors lower_replica_id(Instruction& op) {
  const DeviceCounts counts = device_counts(op);
  Dims ids = sequence(counts.total());
  for (int64_t& id : ids) id /= counts.partitions;
  return {per_device(op.builder(), ids, DType::kU32)};
}

Tensors lower_partition_id(Instruction& op) {
  const DeviceCounts counts = device_counts(op);
  Dims ids = sequence(counts.total());
  for (int64_t& id : ids) id %= counts.partitions;
  return {per_device(op.builder(), ids, DType::kU32)};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.all_gather", lower_all_gather},
    {"stablehlo.all_reduce", lower_all_reduce},
    {"stablehlo.all_to_all", lower_all_to_all},
    {"stablehlo.collective_broadcast", lower_collective_broadcast},
    {"stablehlo.collective_permute", lower_collective_permute},
    {"stablehlo.partition_id", lower_partition_id},
    {"stablehlo.reduce_scatter", lower_reduce_scatter},
    {"stablehlo.replica_id", lower_replica_id},
});

}  // namespace

Rules collective_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
