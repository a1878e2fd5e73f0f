#pragma once

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {

// Lowers an operation that has operands or results with bounded axes. It runs on whole padded
// arrays, with a harmless value in any padding that could reach a result.
Tensors lower_bounded(Instruction& op);

}  // namespace pronghorn::stablehlo
