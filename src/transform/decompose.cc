#include "transform/decompose.h"

#include "transform/decompose/steps.h"

namespace pronghorn::transform {

graph::Region decompose(const graph::Region& entry) {
  return store_as_bytes(widen_arithmetic(split_complex(entry)));
}

}  // namespace pronghorn::transform
