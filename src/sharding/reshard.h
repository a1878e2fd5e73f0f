#pragma once

#include <span>
#include <vector>

#include "graph/devices.h"

namespace pronghorn::sharding {

// One device's piece of an array, with how the pieces make the whole.
struct Shard {
  graph::Tensor piece;
  graph::Sharding sharding;
};

// Builds what depends on where a device is in a mesh. Every replica has the same meshes.
class Resharder {
 public:
  Resharder(graph::Builder& builder, DeviceCounts devices) : builder_(builder), devices_(devices) {}

  // This device's piece of the same array, divided as `wanted`.
  graph::Tensor reshard(Shard shard, const graph::Sharding& wanted) const;
  // Whether that takes no communication.
  static bool is_local(const graph::Sharding& from, const graph::Sharding& to);

  // `first` plus `step` times this device's position along the axes, as an s64 scalar.
  graph::Tensor offset(const graph::Mesh& mesh, std::span<const uint8_t> axes, int64_t step,
                       int64_t first = 0) const;
  // The sets of devices that differ only along the axes.
  std::vector<Dims> groups(const graph::Mesh& mesh, std::span<const uint8_t> axes) const;
  // x as the partition `sources[p]` has it, on each partition p.
  graph::Tensor fetch(graph::Tensor x, const Dims& sources) const;
  graph::Tensor by_partition(const Dims& values, DType dtype) const;

 private:
  void slice(Shard& shard, const graph::Sharding& wanted) const;
  void sum(Shard& shard, const graph::Sharding& wanted) const;
  void permute(Shard& shard, const graph::Sharding& wanted) const;
  bool move_between_axes(Shard& shard, const graph::Sharding& wanted) const;
  void join(Shard& shard, const graph::Sharding& wanted) const;

  graph::Builder& builder_;
  DeviceCounts devices_;
};

// `extent` elements of x along an axis, from the scalar `start`.
graph::Tensor slice_from(graph::Tensor x, int64_t axis, graph::Tensor start, int64_t extent);
// x where the condition holds, and elsewhere what changes no sum.
graph::Tensor term_if(graph::Tensor condition, graph::Tensor x);

}  // namespace pronghorn::sharding
