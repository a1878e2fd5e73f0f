#pragma once

#include <string>
#include <string_view>

#include "base/dtype.h"
#include "base/primitive.h"

namespace pronghorn::maths {

// The C function that computes an elementary primitive or a float kRem on a scalar, or on a whole
// vector of 128 bits up to the host's width. Every width gives the same bits. There is none for
// kRsqrt and kLogistic, which always have a definition.
std::string library_symbol(Primitive op, DType dtype, int lanes);

// Null if the symbol is not one of the library's.
void* library_address(std::string_view symbol);

}  // namespace pronghorn::maths
