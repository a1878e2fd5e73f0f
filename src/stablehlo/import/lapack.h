#pragma once

#include <optional>
#include <string_view>

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// The results of a call to jaxlib's potrf, trsm or getrf as graph ops, with LAPACK's conventions;
// nothing for another target, or for matrices so large that LAPACK is faster.
std::optional<Tensors> inline_lapack_call(Instruction& op, std::string_view target);

}  // namespace pronghorn::stablehlo
