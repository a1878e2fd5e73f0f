#pragma once

#include "graph/ops.h"

// Complex arithmetic in real operations. Infinities, NaNs, signed zeros and branch cuts follow
// Annex G of C99, except in multiplication, which is the plain formula as in NumPy.
namespace pronghorn::transform {

struct Complex {
  graph::Tensor re;
  graph::Tensor im;
};

// For a primitive whose operands and result are complex.
Complex apply_complex(Primitive op, Complex z);
Complex apply_complex(Primitive op, Complex z, Complex w);

// Orders are lexicographic.
graph::Tensor compare_complex(Primitive op, Complex z, Complex w);
graph::Tensor modulus(Complex z);

}  // namespace pronghorn::transform
