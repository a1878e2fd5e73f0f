#pragma once

#include <cstdint>

#include "base/shape.h"

namespace pronghorn::schedule {

// Every axis that is tiled consists of `extent` equal units, and a tile takes `units` of them.
struct TileSize {
  int64_t extent = 1;
  int64_t units = 1;

  int64_t whole_tiles() const { return extent / units; }
  int64_t leftover() const { return extent % units; }
  // One tile of an array along `axis`, or the whole if that is negative.
  ArrayType of(ArrayType type, int64_t axis) const;
};

// Makes tiles enough to share out evenly and at least `for_cache` of them, but at most `most`;
// failing that as many as it can, which may be 1. It leaves units over only if it `may_leave` some,
// and no divisor of the extent comes close.
TileSize choose_tile_size(int64_t extent, int64_t for_cache, int64_t most, bool may_leave);

}  // namespace pronghorn::schedule
