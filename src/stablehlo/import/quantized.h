#pragma once

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {

// Lowers an operation that has quantized operands or results, which are held as their integers.
// Unless it only moves them, it is done on the floats that they stand for.
Tensors lower_quantized(Instruction& op);

}  // namespace pronghorn::stablehlo
