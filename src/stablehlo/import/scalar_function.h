#pragma once

#include <span>

#include "stablehlo/import/importer.h"

// Combiners, comparators and the bodies of maps: functions of scalars, made of elementwise nodes.
namespace pronghorn::stablehlo {

// The region with its calls inlined and its branches made selects. Throws if it is still not
// scalar.
Region as_scalar_function(const Region& region);

// Applies a scalar function to each element of `arguments`, which have one shape.
Tensors map_elements(const graph::Function& function, std::span<const Tensor> arguments);

// `arrays` converted to the types of the function's leading parameters, which may be wider.
Tensors promote_for(const graph::Function& function, std::span<const Tensor> arrays);

// Scalar parameters of a new function.
Tensors scalar_parameters(Builder& builder, std::span<const DType> dtypes);

}  // namespace pronghorn::stablehlo
