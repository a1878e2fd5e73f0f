#pragma once

#include <optional>
#include <vector>

#include "graph/axis_rules.h"
#include "schedule/tiling/tile_size.h"

namespace pronghorn::schedule {

// An op that stores its results, with everything that is inlined into it.
struct Stage {
  graph::Value node;
  std::optional<graph::AxisRule> rule;  // for the axis that it would be tiled along
};

// Stages that run together on each tile, or a single stage and a single tile.
struct TileGroup {
  std::vector<Stage> stages;
  TileSize size;
};

// Groups the function's stages so that what passes between them stays in one core's cache. The
// groups come in an order in which they can run. None come if no tiling is worthwhile.
std::vector<TileGroup> choose_tile_groups(const graph::Function& function,
                                          const std::vector<bool>& stored);

// Whether `value` is read from memory, and not computed, when it is wanted along `axis`.
bool is_leaf(const graph::Function& function, const std::vector<bool>& stored, graph::Value value,
             int64_t axis);

// The node that computes the inlined `value`, and its rule for the value's `axis`, or kWhole.
Stage inlined_stage(const graph::Function& function, graph::Value value, int64_t axis);

}  // namespace pronghorn::schedule
