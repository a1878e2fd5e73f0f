#pragma once

#include <string>
#include <string_view>

#include "base/signature.h"

// XLA's notation for layouts, as in `{0,1}` or `{1,0:T(8,128)(2,1)E(4)}`: the axes from minor to
// major, then any tiles, then the bits that an element takes.
namespace pronghorn {

// The axes in the order in which memory holds them.
inline Dims major_to_minor(const Dims& minor_to_major) {
  return {minor_to_major.rbegin(), minor_to_major.rend()};
}

// From minor to major.
inline Dims row_major_layout(int64_t rank) { return major_to_minor(sequence(rank)); }

// The shape of the row-major array that has the same memory.
inline Dims stored_shape(const Dims& shape, const Dims& minor_to_major) {
  return pick(shape, major_to_minor(minor_to_major));
}

// Sets the layout of an array that has its type. Throws if the text does not fit it.
void parse_layout(std::string_view text, Signature::Array& array);

std::string layout_text(const Signature::Array& array);

// The shape in which memory holds an array of `shape` under one tile: the last axes count tiles,
// and the tile's own follow them.
Dims tiled_shape(const Dims& shape, const Dims& tile);

// The memory that the layout takes, with its padding. Throws if a tile is invalid.
int64_t laid_out_bytes(const Signature::Array& array);

}  // namespace pronghorn
