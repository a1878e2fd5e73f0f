#pragma once

#include "graph/graph.h"
#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo {

// Lowers the function `main` and what it calls, and reads its signature. Throws Error.
graph::Module import_program(const Program& program, DeviceCounts devices = {});

// Whether the entry function has a quantized result.
bool returns_quantized(const Program& program);

}  // namespace pronghorn::stablehlo
