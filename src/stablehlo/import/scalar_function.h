#pragma once

#include <span>

#include "stablehlo/import/tensors.h"

// Combiners, comparators and the bodies of maps: functions from scalars to scalars.
namespace pronghorn::stablehlo {

// Whether it is made only of elementwise nodes on scalars, as almost all are.
bool is_elementwise(const graph::Function& function);

// The region, made elementwise if inlining its calls and turning its branches into selects does so.
Region as_scalar_function(const Region& region);

// Applies a scalar function to each element of `arguments`, which have one shape.
Tensors map_elements(const graph::Function& function, std::span<const Tensor> arguments);

// `arrays` converted to the types of the function's leading parameters, which may be wider.
Tensors promote_for(const graph::Function& function, std::span<const Tensor> arrays);

// Scalar parameters of a new function.
Tensors scalar_parameters(Builder& builder, std::span<const DType> dtypes);

}  // namespace pronghorn::stablehlo
