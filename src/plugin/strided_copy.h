#pragma once

#include <cstddef>
#include <span>

#include "plugin/array_format.h"

namespace pronghorn::plugin {

// Copies an array whose byte strides are `source_strides` into dense memory of the given format.
// The source may have any strides and alignment. Large arrays are copied on all threads.
void strided_copy(const ArrayFormat& format, const std::byte* source,
                  std::span<const int64_t> source_strides, std::byte* destination);

}  // namespace pronghorn::plugin
