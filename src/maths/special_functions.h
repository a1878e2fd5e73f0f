#pragma once

#include "graph/ops.h"

// Functions that are too rare to be primitives, as formulas over them. Each takes floats of any
// width, and rounds its result to that width once.
namespace pronghorn::maths {

graph::Tensor erfc(graph::Tensor x);
graph::Tensor erf_inv(graph::Tensor x);
// The modified Bessel function of the first kind and order 1, times exp(-|x|).
graph::Tensor bessel_i1e(graph::Tensor x);

// The logarithm of the gamma function's magnitude.
graph::Tensor lgamma(graph::Tensor x);
graph::Tensor digamma(graph::Tensor x);
// The nth derivative of digamma.
graph::Tensor polygamma(graph::Tensor n, graph::Tensor x);
// Hurwitz's: the sum of (q + k)^-s over k from 0.
graph::Tensor zeta(graph::Tensor s, graph::Tensor q);

}  // namespace pronghorn::maths
