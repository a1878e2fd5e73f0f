#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "plugin/array_format.h"
#include "plugin/storage.h"

// Between the dense arrays that programs use and any layout, with tiles and packed elements.
namespace pronghorn::plugin {

// Writes the laid_out_bytes() of an array that has the given byte strides. Padding is zero.
void lay_out(const ArrayFormat& format, const std::byte* source, std::span<const int64_t> strides,
             std::byte* destination);

// A dense copy, in the same order of axes, of an array that is laid out in `format`.
std::shared_ptr<Storage> densify(const ArrayFormat& format, const std::byte* source);

// A copy, in `format`, of an array that may be shorter along any axis. The rest is zero.
std::shared_ptr<Storage> padded_copy(const ArrayFormat& format, const Dims& extents,
                                     const std::byte* source, std::span<const int64_t> strides);

}  // namespace pronghorn::plugin
