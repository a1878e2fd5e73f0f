#include "plugin/transfer.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/layout.h"
#include "plugin/strided_copy.h"
#include "runtime/ffi/encoding.h"

namespace pronghorn::plugin {
namespace {

using Memory = std::vector<std::byte>;

// Calls copy(dense position, tiled position, count) for each run of elements that both keep whole.
template <typename Copy>
void for_each_run(const Dims& shape, const Dims& tile, const Copy& copy) {
  const Dims tiled = tiled_shape(shape, tile);
  const size_t rank = tiled.size() - tile.size();
  const Dims extents = join(Dims(rank - shape.size(), 1), shape);
  const Dims strides = row_major_strides(tiled);
  const size_t first_tiled = rank - tile.size();
  const int64_t length = extents.back();
  const int64_t size = product(extents);
  for (int64_t row = 0; row * length < size; ++row) {
    int64_t start = 0;
    int64_t left = row;
    for (size_t axis = rank - 1; axis-- > 0; left /= extents[axis]) {
      const int64_t index = left % extents[axis];
      const int64_t span = axis < first_tiled ? 1 : tile[axis - first_tiled];
      start += index / span * strides[axis] + index % span * strides[axis + tile.size()];
    }
    for (int64_t column = 0; column < length; column += tile.back(), start += strides[rank - 1]) {
      copy(row * length + column, start, std::min(tile.back(), length - column));
    }
  }
}

// The shape before each tile is applied, and after the last.
std::vector<Dims> tiling_stages(const ArrayFormat& format) {
  std::vector<Dims> shapes = {stored_shape(format.type.shape, format.minor_to_major)};
  for (const Dims& tile : format.tiles) shapes.push_back(tiled_shape(shapes.back(), tile));
  return shapes;
}

}  // namespace

void lay_out(const ArrayFormat& format, const std::byte* source, std::span<const int64_t> strides,
             std::byte* destination) {
  if (is_dense(format)) return strided_copy(format, source, strides, destination);
  if (format.type.size() == 0) return;
  const int64_t width = byte_width(format.type.dtype);
  const std::vector<Dims> shapes = tiling_stages(format);
  Memory elements(format.type.bytes());
  strided_copy(format, source, strides, elements.data());
  for (size_t i = 0; i < format.tiles.size(); ++i) {
    Memory tiled(product(shapes[i + 1]) * width);
    for_each_run(shapes[i], format.tiles[i], [&](int64_t from, int64_t to, int64_t count) {
      std::memcpy(&tiled[to * width], &elements[from * width], count * width);
    });
    elements = std::move(tiled);
  }
  if (format.is_packed) {
    runtime::ffi::pack({format.type.dtype, shapes.back()}, elements.data(), destination);
  } else {
    std::ranges::copy(elements, destination);
  }
}

std::shared_ptr<Storage> densify(const ArrayFormat& format, const std::byte* source) {
  if (is_dense(format)) return Storage::copy_of(format, source, byte_strides(format));
  const int64_t width = byte_width(format.type.dtype);
  const std::vector<Dims> shapes = tiling_stages(format);
  Memory elements(product(shapes.back()) * width);
  std::copy_n(source, laid_out_bytes(format), elements.data());
  if (format.is_packed) {
    runtime::ffi::unpack_in_place({format.type.dtype, shapes.back()}, elements.data());
  }
  for (size_t i = format.tiles.size(); i-- > 0;) {
    Memory dense(product(shapes[i]) * width);
    for_each_run(shapes[i], format.tiles[i], [&](int64_t to, int64_t from, int64_t count) {
      std::memcpy(&dense[to * width], &elements[from * width], count * width);
    });
    elements = std::move(dense);
  }
  return Storage::copy_of(format, elements.data(), byte_strides(format));
}

// Padding an array to its bounds is laying it out in one tile.
std::shared_ptr<Storage> padded_copy(const ArrayFormat& format, const Dims& extents,
                                     const std::byte* source, std::span<const int64_t> strides) {
  auto storage = std::make_shared<Storage>(format.type.bytes());
  const ArrayFormat padded = {.type = {format.type.dtype, extents},
                              .minor_to_major = format.minor_to_major,
                              .tiles = {stored_shape(format.type.shape, format.minor_to_major)}};
  if (padded.type.size() == 0) std::fill_n(storage->data(), format.type.bytes(), std::byte{0});
  lay_out(padded, source, strides, storage->data());
  return storage;
}

}  // namespace pronghorn::plugin
