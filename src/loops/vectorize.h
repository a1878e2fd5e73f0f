#pragma once

#include <span>

#include "loops/code_builder.h"
#include "loops/nest.h"
#include "loops/strategy.h"

namespace pronghorn::loops {

// Emits the nest's loops, with its arrays at `bases`.
void vectorize(CodeBuilder& code, const Nest& nest, const Strategy& strategy,
               std::span<const Pointer> bases);

}  // namespace pronghorn::loops
