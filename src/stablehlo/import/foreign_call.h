#pragma once

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// The named attributes that a custom call passes to its target.
Dictionary backend_config(const Instruction& op);

// Lowers a custom call to a call of the handler that is registered under its target's name.
Tensors lower_foreign_call(Instruction& op);

}  // namespace pronghorn::stablehlo
