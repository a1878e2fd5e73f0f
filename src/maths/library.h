#pragma once

#include <string>
#include <string_view>

#include "base/dtype.h"
#include "base/primitive.h"
#include "base/target.h"

namespace pronghorn::maths {

// Whether there are symbols for whole vectors too, from 128 bits up to the target's width.
bool library_takes_vectors(Primitive op, const Target& target);

// The C function that computes an elementary primitive or a float kRem. Every width gives the same
// bits. There is none for kRsqrt and kLogistic, which always have a definition.
std::string library_symbol(Primitive op, DType dtype, int lanes);

// Null if the symbol is not one of the library's.
void* library_address(std::string_view symbol);

}  // namespace pronghorn::maths
