#pragma once

#include <optional>

#include "graph/builder.h"

// A stencil cannot overwrite its own input. These spare it the copies that would follow from that.
namespace pronghorn::transform {

// Whether `value` is computed from a shifted view of most of the large `array`, with no reduction
// or product between them.
bool is_stencil_of(const graph::Function& function, graph::Value value, graph::Value array);

// `x.at[1:-1].set(stencil(x))` as a new array, of which only the margins are copied from x.
std::optional<graph::Value> rebuild_interior(graph::Builder& builder, const graph::Function& source,
                                             graph::Value scatter, const graph::Values& operands);

// Adds a counted loop that takes two steps a trip, so that its state goes to a second buffer and
// back. The two halves have equal kernels, which are compiled once.
graph::Values add_doubled_loop(graph::Builder& builder, graph::While loop, graph::Values operands);

}  // namespace pronghorn::transform
