#pragma once

#include <optional>

#include "graph/builder.h"

namespace pronghorn::transform {

// A loop that counts up by one, from one constant to another.
struct CountedLoop {
  int64_t counter;  // which carried value
  int64_t first;
  int64_t trips;
};

std::optional<CountedLoop> as_counted(const graph::Builder& builder, const graph::While& loop,
                                      const graph::Values& operands);

// Uses what a loop's count proves: drops needless clamps and tests, skips filling outputs that the
// loop overwrites whole, and turns a product that is summed over the trips into one product after
// them.
graph::Region exploit_counted_loops(const graph::Region& main);

}  // namespace pronghorn::transform
