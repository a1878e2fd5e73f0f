#pragma once

#include "graph/ops.h"

// The functions of complex numbers whose primitives take only real ones. Signed zeros pick the side
// of a branch cut.
namespace pronghorn::maths {

// For kAsin, kAcos, kSinh, kCosh, kAsinh, kAcosh and kAtanh.
graph::Tensor apply_to_complex(Primitive op, graph::Tensor z);
graph::Tensor complex_atan(graph::Tensor z);

}  // namespace pronghorn::maths
