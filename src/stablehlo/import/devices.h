#pragma once

#include "stablehlo/import/instruction.h"

// The custom calls that stand for Shardy's ops when that is switched off.
namespace pronghorn::stablehlo {

Tensors lower_hlo_constraint(Instruction& op);
Tensors lower_full_to_shard(Instruction& op);
Tensors lower_shard_to_full(Instruction& op);

}  // namespace pronghorn::stablehlo
