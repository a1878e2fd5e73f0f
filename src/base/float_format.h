#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace pronghorn {

// How a float of 16 bits or fewer is encoded. A "magnitude" is a bit pattern without the sign.
struct FloatFormat {
  explicit FloatFormat(DType dtype);

  // The value of a bit pattern, exactly.
  double decode(uint64_t bits) const;

  int mantissa_bits = 0;
  int bias = 0;
  uint64_t sign_bit = 0;  // zero if there is no sign, in which case there is no zero either
  uint64_t largest = 0;   // the greatest finite magnitude; above it are infinity, if any, then NaNs
  bool has_infinity = false;
  // The usual NaN. It is `sign_bit` in a format that gives up -0 for it, or that has none.
  uint64_t nan = 0;
  bool has_negative_zero = true;
};

}  // namespace pronghorn
