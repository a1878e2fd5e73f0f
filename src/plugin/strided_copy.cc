#include "plugin/strided_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "runtime/thread_pool.h"

namespace pronghorn::plugin {
namespace {

// The least work to hand to another thread: some ten microseconds of memcpy.
constexpr int64_t kTaskBytes = 256 << 10;
// The side of a transposed tile, in elements. Both sides of the copy then use whole cache lines.
constexpr int64_t kTileSide = 32;

struct Axis {
  int64_t extent = 1;
  int64_t source_stride = 0;
  int64_t destination_stride = 0;
};
using Axes = absl::InlinedVector<Axis, 5>;

// The destination's axes, fastest first, merged wherever the source allows. Never empty.
Axes merged_axes(const ArrayFormat& format, std::span<const int64_t> source_strides) {
  const int64_t width = byte_width(format.type.dtype);
  Axes axes;
  int64_t stride = width;
  for (const int64_t axis : format.minor_to_major) {
    const int64_t extent = format.type.shape[axis];
    if (extent == 1) continue;
    if (!axes.empty() && source_strides[axis] == axes.back().source_stride * axes.back().extent) {
      axes.back().extent *= extent;
    } else {
      axes.push_back({extent, source_strides[axis], stride});
    }
    stride *= extent;
  }
  if (axes.empty()) axes.push_back({1, width, width});
  return axes;
}

template <int64_t kWidth>
void copy_tile(const std::byte* source, std::byte* destination, Axis rows, Axis columns) {
  for (int64_t row = 0; row < rows.extent; ++row) {
    const std::byte* from = source + row * rows.source_stride;
    std::byte* to = destination + row * rows.destination_stride;
    if (columns.source_stride == kWidth) {
      std::memcpy(to, from, columns.extent * kWidth);
      continue;
    }
    for (int64_t i = 0; i < columns.extent; ++i) {
      std::memcpy(to + i * kWidth, from + i * columns.source_stride, kWidth);
    }
  }
}

auto tile_copier(int width) {
  switch (width) {
    case 1: return copy_tile<1>;
    case 2: return copy_tile<2>;
    case 4: return copy_tile<4>;
    case 8: return copy_tile<8>;
    case 16: return copy_tile<16>;
    default: PRONGHORN_UNREACHABLE();
  }
}

Axis take_fastest_in_source(Axes& axes) {
  if (axes.empty()) return {};
  auto* fastest =
      std::ranges::min_element(axes, {}, [](Axis axis) { return std::abs(axis.source_stride); });
  const Axis taken = *fastest;
  axes.erase(fastest);
  return taken;
}

}  // namespace

void strided_copy(const ArrayFormat& format, const std::byte* source,
                  std::span<const int64_t> source_strides, std::byte* destination) {
  if (format.type.size() == 0) return;
  const int width = byte_width(format.type.dtype);
  const auto copy = tile_copier(width);

  // A tile spans the destination's fastest axis and the fastest other axis of the source.
  Axes outer = merged_axes(format, source_strides);
  const Axis columns = outer.front();
  outer.erase(outer.begin());
  const Axis rows = take_fastest_in_source(outer);
  const bool transposes =
      rows.extent > 1 && std::abs(rows.source_stride) < std::abs(columns.source_stride);
  const int64_t tile_columns =
      std::min(columns.extent, transposes ? kTileSide : kTaskBytes / width);
  const int64_t tile_rows = std::min(rows.extent, kTileSide);
  const int64_t tiles_across = ceil_div(columns.extent, tile_columns);
  const int64_t tiles_down = ceil_div(rows.extent, tile_rows);
  const int64_t planes = format.type.size() / (rows.extent * columns.extent);

  const auto copy_tiles = [&](int64_t begin, int64_t end, int /*worker*/) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const std::byte* from = source;
      std::byte* to = destination;
      int64_t rest = tile;
      // Moves to this tile's place along an axis, and returns the part of the axis that it covers.
      const auto locate = [&](Axis axis, int64_t tiles, int64_t tile_extent) {
        const int64_t start = rest % tiles * tile_extent;
        rest /= tiles;
        from += start * axis.source_stride;
        to += start * axis.destination_stride;
        axis.extent = std::min(tile_extent, axis.extent - start);
        return axis;
      };
      const Axis across = locate(columns, tiles_across, tile_columns);
      const Axis down = locate(rows, tiles_down, tile_rows);
      for (const Axis& axis : outer) locate(axis, axis.extent, 1);
      copy(from, to, down, across);
    }
  };
  runtime::parallel_for(planes * tiles_down * tiles_across,
                        ceil_div(kTaskBytes, tile_rows * tile_columns * width), copy_tiles);
}

}  // namespace pronghorn::plugin
