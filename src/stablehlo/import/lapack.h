#pragma once

#include <optional>
#include <string_view>

#include "stablehlo/import/instruction.h"

namespace pronghorn::stablehlo {

// The results of a call to jaxlib's real potrf, trsm or getrf, with LAPACK's conventions; nothing
// for any other target.
std::optional<Tensors> lower_lapack_call(Instruction& op, std::string_view target);

}  // namespace pronghorn::stablehlo
