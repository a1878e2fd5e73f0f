#pragma once

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {

// By the names of their custom calls.
Rules async_collective_targets();

}  // namespace pronghorn::stablehlo
