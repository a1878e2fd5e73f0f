#include "base/dtype.h"

#include "base/error.h"

namespace pronghorn {

DType dtype_of(Kind kind, int bits) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].kind == kind && kDTypes[i].bits == bits) return static_cast<DType>(i);
  }
  PRONGHORN_UNREACHABLE();
}

}  // namespace pronghorn
