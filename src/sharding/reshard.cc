#include "sharding/reshard.h"

#include <algorithm>
#include <utility>

namespace pronghorn::sharding {
namespace {

using namespace graph;
using enum CollectiveSpec::Kind;

// The axes that `wanted` has next after `current`, for as long as they are in `allowed`.
MeshAxes next_axes(const MeshAxes& current, const MeshAxes& wanted, AxisSet allowed) {
  MeshAxes next;
  if (!is_prefix(current, wanted)) return next;
  for (uint8_t axis : std::span(wanted).subspan(current.size())) {
    if ((allowed >> axis & 1) == 0) break;
    next.push_back(axis);
  }
  return next;
}

// The end of `current` that has to go before it can become `wanted`.
MeshAxes surplus_axes(const MeshAxes& current, const MeshAxes& wanted) {
  return {std::ranges::mismatch(current, wanted).in1, current.end()};
}

void append(MeshAxes& axes, const MeshAxes& more) {
  axes.insert(axes.end(), more.begin(), more.end());
}

bool have_equal_pieces(const Sharding& a, const Sharding& b) {
  return std::ranges::all_of(sequence(std::ssize(a.axes)),
                             [&](int64_t axis) { return a.pieces(axis) == b.pieces(axis); });
}

MeshAxes all_dividers(const Sharding& sharding) {
  MeshAxes all;
  for (const MeshAxes& axes : sharding.axes) append(all, axes);
  return all;
}

}  // namespace

Tensor slice_from(Tensor x, int64_t axis, Tensor start, int64_t extent) {
  std::vector starts(x.rank(), full_like(start, 0));
  starts[axis] = start;
  Dims shape = x.shape();
  shape[axis] = extent;
  return dynamic_slice(x, starts, shape);
}

// Adding -0 keeps a -0.
Tensor term_if(Tensor condition, Tensor x) {
  const bool has_sign = is_float(x.dtype()) || is_complex(x.dtype());
  const Tensor zero = zeros(*x.builder, x.type());
  return select(condition, x, has_sign ? -zero : zero);
}

Tensor Resharder::by_partition(const Dims& values, DType dtype) const {
  Dims all;
  for (int64_t replica = 0; replica < devices_.replicas; ++replica) {
    all.insert(all.end(), values.begin(), values.end());
  }
  return per_device(builder_, all, dtype);
}

Tensor Resharder::offset(const Mesh& mesh, std::span<const uint8_t> axes, int64_t step,
                         int64_t first) const {
  Dims offsets = mesh.coordinates(axes);
  for (int64_t& offset : offsets) offset = first + offset * step;
  return by_partition(offsets, DType::kS64);
}

std::vector<Dims> Resharder::groups(const Mesh& mesh, std::span<const uint8_t> axes) const {
  std::vector<Dims> all;
  for (int64_t replica = 0; replica < devices_.replicas; ++replica) {
    for (Dims& group : mesh.groups(axes)) {
      for (int64_t& device : group) device += replica * devices_.partitions;
      all.push_back(std::move(group));
    }
  }
  return all;
}

Tensor Resharder::fetch(Tensor x, const Dims& sources) const {
  Dims all(devices_.total());
  for (int64_t i = 0; i < devices_.total(); ++i) {
    const int64_t partition = i % devices_.partitions;
    all[i] = i - partition + sources[partition];
  }
  return collective(x, {.kind = kPermute, .sources = std::move(all)});
}

bool Resharder::is_local(const Sharding& from, const Sharding& to) {
  return from.is_whole() ||
         (from.mesh == to.mesh && (from.unreduced & ~to.unreduced) == 0 &&
          std::ranges::equal(from.axes, to.axes,
                             [](const auto& a, const auto& b) { return is_prefix(a, b); }));
}

// The steps that make the data smaller come first.
Tensor Resharder::reshard(Shard shard, const Sharding& wanted) const {
  Sharding& current = shard.sharding;
  if (current == wanted) return shard.piece;
  if (!current.is_whole() && !wanted.is_whole() && current.mesh != wanted.mesh) {
    if ((current.unreduced | wanted.unreduced) == 0 && have_equal_pieces(current, wanted)) {
      permute(shard, wanted);
      return shard.piece;
    }
    const Sharding whole = Sharding::whole(shard.piece.rank());
    shard = {reshard(shard, whole), whole};
  }
  if (current.is_whole()) current.mesh = wanted.mesh;

  if (current.unreduced != 0 || !have_equal_pieces(current, wanted)) slice(shard, wanted);
  sum(shard, wanted);
  if (current.unreduced == wanted.unreduced && have_equal_pieces(current, wanted)) {
    permute(shard, wanted);
    return shard.piece;
  }
  while (move_between_axes(shard, wanted)) continue;
  join(shard, wanted);
  slice(shard, wanted);
  const MeshAxes spread = as_list(wanted.unreduced & ~current.unreduced);
  if (spread.empty()) return shard.piece;
  return select(equal(offset(*wanted.mesh, spread, 1), 0), shard.piece,
                zeros(builder_, shard.piece.type()));
}

// Along the axes of the mesh on which the devices have copies.
void Resharder::slice(Shard& shard, const Sharding& wanted) const {
  auto& [x, current] = shard;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const AxisSet copied = ~(current.dividers() | current.unreduced);
    const MeshAxes next = next_axes(current.axes[axis], wanted.axes[axis], copied);
    if (next.empty()) continue;
    const int64_t extent = x.extent(axis) / current.mesh->count(next);
    x = slice_from(x, axis, offset(*current.mesh, next, extent), extent);
    append(current.axes[axis], next);
  }
}

void Resharder::sum(Shard& shard, const Sharding& wanted) const {
  auto& [x, current] = shard;
  const Primitive add = x.dtype() == DType::kBool ? Primitive::kOr : Primitive::kAdd;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const MeshAxes next = next_axes(current.axes[axis], wanted.axes[axis], current.unreduced);
    if (next.empty()) continue;
    x = collective(x, {kReduceScatter, groups(*current.mesh, next), axis, 0, add});
    append(current.axes[axis], next);
    current.unreduced &= ~as_set(next);
  }
  const MeshAxes rest = as_list(current.unreduced & ~wanted.unreduced);
  if (rest.empty()) return;
  x = collective(x, {.kind = kAllReduce, .groups = groups(*current.mesh, rest), .combiner = add});
  current.unreduced &= wanted.unreduced;
}

// Each device takes its piece from the holder that differs from it only along the current axes.
void Resharder::permute(Shard& shard, const Sharding& wanted) const {
  if (shard.sharding == wanted) return;
  const Mesh& mesh = *shard.sharding.mesh;
  const MeshAxes held = all_dividers(shard.sharding);
  const Dims holders = mesh.ordered_by(held);
  const Dims pieces = wanted.mesh->coordinates(all_dividers(wanted));
  Dims sources(holders.size());
  for (int64_t i = 0; i < std::ssize(holders); ++i) {
    sources[holders[i]] = holders[i - i % mesh.count(held) + pieces[holders[i]]];
  }
  shard = {fetch(shard.piece, sources), wanted};
}

// Finds axes of the mesh that one axis of the array must lose and another must gain.
bool Resharder::move_between_axes(Shard& shard, const Sharding& wanted) const {
  auto& [x, current] = shard;
  for (int64_t from = 0; from < x.rank(); ++from) {
    const MeshAxes surplus = surplus_axes(current.axes[from], wanted.axes[from]);
    for (int64_t to = 0; to < x.rank(); ++to) {
      MeshAxes moved = next_axes(current.axes[to], wanted.axes[to], as_set(surplus));
      while (!std::ranges::equal(moved, std::span(surplus).last(moved.size()))) moved.pop_back();
      if (moved.empty()) continue;
      x = collective(x, {kAllToAll, groups(*current.mesh, moved), to, from});
      current.axes[from].resize(current.axes[from].size() - moved.size());
      append(current.axes[to], moved);
      return true;
    }
  }
  return false;
}

// Pieces that are to be terms of a sum need only zeros around them.
void Resharder::join(Shard& shard, const Sharding& wanted) const {
  auto& [x, current] = shard;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const MeshAxes surplus = surplus_axes(current.axes[axis], wanted.axes[axis]);
    if (surplus.empty()) continue;
    current.axes[axis].resize(current.axes[axis].size() - surplus.size());
    if ((as_set(surplus) & ~wanted.unreduced) != 0) {
      x = collective(x, {kAllGather, groups(*current.mesh, surplus), 0, axis});
      continue;
    }
    ArrayType type = x.type();
    type.shape[axis] *= current.mesh->count(surplus);
    std::vector starts(x.rank(), zeros(builder_, {DType::kS64, {}}));
    starts[axis] = offset(*current.mesh, surplus, x.extent(axis));
    x = dynamic_update_slice(zeros(builder_, type), x, starts);
    current.unreduced |= as_set(surplus);
  }
}

}  // namespace pronghorn::sharding
