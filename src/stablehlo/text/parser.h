#pragma once

#include <string_view>

#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo {

// Reads MLIR's text, in the generic form or the short ones. An error names its line and column.
Program parse_text(std::string_view text);

}  // namespace pronghorn::stablehlo
