#pragma once

#include <optional>

#include "graph/builder.h"

namespace pronghorn::transform {

// `where(p, x.at[i].set(u), x)` touches all of x, and is what vmap makes of every loop and branch
// that updates x. Moving the choice onto the update leaves one small write, which can be in place.
// `updates` is how many scatters, each with no other user, lead from x to the chosen operand.
std::optional<graph::Value> guard_updates(graph::Builder& builder, const graph::Values& select,
                                          size_t updated_operand, int updates);

}  // namespace pronghorn::transform
