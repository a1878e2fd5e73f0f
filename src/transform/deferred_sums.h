#pragma once

#include "transform/counted_loop.h"

namespace pronghorn::transform {

// Adds the loop. Where it sums a thin product over its trips, as the gradient of a recurrence does
// for each weight, it stacks the factors instead, and one deep product after the loop does the sum.
// That runs near the machine's peak, and often leaves the rows of the batch independent.
graph::Values add_loop_deferring_sums(graph::Builder& builder, const graph::While& loop,
                                      const graph::Values& operands, const CountedLoop& count);

}  // namespace pronghorn::transform
