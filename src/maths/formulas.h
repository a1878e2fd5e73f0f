#pragma once

#include "graph/ops.h"

// The elementary functions of f32 and f64, in as few instructions as 3 ulp allows: each costs both
// run time and compile time. Their range reductions rely on fused multiply-add.
namespace pronghorn::maths {

using graph::Tensor;

// exponential.cc
Tensor exp(Tensor x);
Tensor exp2(Tensor x);
Tensor expm1(Tensor x);
Tensor logistic(Tensor x);
Tensor sinh(Tensor x);
Tensor cosh(Tensor x);
Tensor tanh(Tensor x);
Tensor erf_f32(Tensor x);
Tensor erf_f64(Tensor x);

// logarithm.cc
Tensor log(Tensor x);
Tensor log2(Tensor x);
Tensor log1p(Tensor x);
Tensor asinh(Tensor x);
Tensor acosh(Tensor x);
Tensor atanh(Tensor x);
Tensor pow_f32(Tensor x, Tensor y);
Tensor pow_f64(Tensor x, Tensor y);

// periodic.cc
Tensor sin(Tensor x);
Tensor cos(Tensor x);
Tensor tan(Tensor x);
Tensor asin_f32(Tensor x);
Tensor acos_f32(Tensor x);
Tensor rem(Tensor x, Tensor y);

}  // namespace pronghorn::maths
