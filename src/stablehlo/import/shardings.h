#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/hash_map.h"
#include "graph/devices.h"
#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo {

// Reads a program's meshes and shardings, in Shardy's form or in XLA's. With one partition they
// say nothing, and callers should not ask.
class ShardingReader {
 public:
  ShardingReader(const Operation& module, DeviceCounts devices);

  DeviceCounts devices() const { return devices_; }
  bool is_partitioned() const { return devices_.partitions > 1; }
  const std::shared_ptr<graph::Meshes>& meshes() const { return meshes_; }

  // From a #sdy.sharding.
  graph::ShardingRequest request(const Dictionary& sharding, int64_t rank);
  // From the attributes of a parameter, a result or an op; nothing if they leave it open.
  std::optional<graph::ShardingRequest> find_request(const Dictionary& attributes, int64_t rank);
  // The named axes of the mesh of a #sdy.sharding.
  graph::AxisSet axes_named(const Dictionary& sharding, const Attribute::List& names);
  // From a #stablehlo.replica_group_mesh_axes: the sets of partitions that differ along its axes.
  std::vector<Dims> groups(const Dictionary& mesh_axes);
  // How a foreign call may be divided; null with one partition. Takes the layout of each array.
  std::shared_ptr<const graph::CallSharding> call_sharding(const Dictionary& attributes,
                                                           std::span<const Dims> layouts);

  // Of the regions around the operation being read.
  graph::AxisSet manual_axes = 0;
  bool is_all_manual() const;

 private:
  struct NamedMesh {
    const graph::Mesh* mesh = nullptr;  // null if it has under two devices
    HashMap<std::string_view, graph::MeshAxes> axes;
    std::optional<int64_t> only_partition;
  };

  const NamedMesh& mesh_of(const Dictionary& sharding);
  static graph::MeshAxes read_axes(const NamedMesh& mesh, const Attribute::List* references);
  std::optional<int64_t> only_partition(const Dictionary& attributes);

  DeviceCounts devices_;
  std::shared_ptr<graph::Meshes> meshes_;
  HashMap<std::string_view, const Dictionary*> symbols_;
  HashMap<const Dictionary*, std::unique_ptr<NamedMesh>> read_;
};

}  // namespace pronghorn::stablehlo
