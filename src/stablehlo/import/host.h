#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// Calls one of the targets of runtime/builtins.h, in program order with other effects.
Tensors call_builtin(const Instruction& op, std::string_view target, std::string configuration,
                     std::span<const Tensor> operands, const std::vector<ArrayType>& results = {});

}  // namespace pronghorn::stablehlo
