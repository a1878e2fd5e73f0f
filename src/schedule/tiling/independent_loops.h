#pragma once

#include <optional>

#include "base/hash_map.h"
#include "graph/builder.h"
#include "schedule/tiling/tile_size.h"

// vmap leaves no mark on a program, so the axis along which a loop's lanes never meet is inferred.
// Each tile of lanes then runs the whole loop on one core, for only as many trips as it needs.
namespace pronghorn::schedule {

struct LoopTiling {
  TileSize size;  // lanes are repeated to fill the last tile
  Dims operand_axes;
  // For each region inside the loop, and each of its values, the axis of lanes or kWhole.
  HashMap<const graph::Function*, Dims> axes;
};

// Nothing unless `value` is a loop with enough independent lanes and enough work.
std::optional<LoopTiling> find_loop_tiling(const graph::Function& function, graph::Value value);

graph::Values add_tiled_loop(graph::Builder& builder, const graph::Function& source,
                             graph::Value value, const LoopTiling& tiling,
                             const graph::Values& operands);

}  // namespace pronghorn::schedule
