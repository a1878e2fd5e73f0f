#pragma once

#include <string_view>

#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo {

// Parses MLIR bytecode that holds one module. Throws Error.
Program parse_bytecode(std::string_view bytes);

inline bool is_bytecode(std::string_view bytes) { return bytes.starts_with("ML\xEFR"); }

}  // namespace pronghorn::stablehlo
