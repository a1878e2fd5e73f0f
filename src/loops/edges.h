#pragma once

#include <span>

#include "loops/code_builder.h"
#include "loops/nest.h"
#include "loops/strategy.h"

// The edges of a nest are outputs for the ends of its rows, which have no use for the axis along
// the rows. They run after it in the same call, so that each row stays with one core.
namespace pronghorn::loops {

// Moves the outputs from `first` on to a nest of their own, with the same arrays and variables.
Nest take_edges(Nest& nest, size_t first);

// Emits them for the rows that the nest has just covered.
void emit_edges(CodeBuilder& code, const Nest& edges, const Nest& nest, const Strategy& strategy,
                std::span<const Pointer> bases);

}  // namespace pronghorn::loops
