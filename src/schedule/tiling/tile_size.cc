#include "schedule/tiling/tile_size.h"

#include <algorithm>

namespace pronghorn::schedule {

ArrayType TileSize::of(ArrayType type, int64_t axis) const {
  if (axis >= 0) type.shape[axis] = type.shape[axis] / extent * units;
  return type;
}

TileSize choose_tile_size(int64_t extent, int64_t for_cache, int64_t most, bool may_leave) {
  constexpr int64_t kEnoughToShare = 8;
  // The search below tries each count. Past this many, which hold 128 GiB, tiles grow instead.
  constexpr int64_t kMostWanted = 1 << 22;
  const int64_t wanted = std::clamp(for_cache, kEnoughToShare, kMostWanted);
  const auto is_uneven = [](int64_t tiles) { return tiles < kEnoughToShare - 1 && tiles % 2 != 0; };
  int64_t count = 1;
  for (int64_t tiles = 2; tiles <= std::min(most, 4 * wanted) && count < wanted; ++tiles) {
    if (extent % tiles == 0 && (is_uneven(count) || !is_uneven(tiles))) count = tiles;
  }

  const int64_t possible = std::min({wanted, most, extent});
  if (!may_leave || possible < kEnoughToShare || (!is_uneven(count) && 4 * count >= possible))
    return {extent, extent / count};
  return {extent, extent / possible};
}

}  // namespace pronghorn::schedule
