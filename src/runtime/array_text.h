#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/shape.h"

namespace pronghorn::runtime {

// Every element of a dense row-major array, in nested lists, as in `[[1, 2.5], [3, -inf]]`.
std::string array_text(const ArrayType& type, std::span<const std::byte> data);

}  // namespace pronghorn::runtime
