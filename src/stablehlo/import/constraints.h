#pragma once

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// Throws if the operation breaks a constraint of the specification that its rule would overlook.
// Rules, the graph's verifier and the check of declared types enforce the others.
void check_constraints(const Instruction& op);

}  // namespace pronghorn::stablehlo
