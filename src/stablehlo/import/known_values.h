#pragma once

#include <optional>

#include "graph/ops.h"

// Shapes that a program computes, but from constants alone.
namespace pronghorn::stablehlo {

// The elements of a short array of integers, if they are known when compiling.
std::optional<Dims> known_integers(graph::Tensor x);

// As that, but throws unless there are `count` known ones. `what` names them.
Dims required_integers(graph::Tensor x, int64_t count, std::string_view what);

}  // namespace pronghorn::stablehlo
