#pragma once

#include <optional>

#include "graph/graph.h"

// How an op can be done slice by slice. An op's loop axes are its result's, except that a Reduce's
// are its operand's, and a Dot's go on to the contracted ones.
namespace pronghorn::graph {

inline constexpr int64_t kWhole = Tiled::kWhole;

// Slice t of n of the results needs just slice t of n of each operand along its axis.
struct AxisRule {
  static constexpr int64_t kSummed = -2;
  int64_t result_axis;  // kSummed if each slice gives a term of the results instead
  Dims operand_axes;
};

int64_t count_loop_axes(const Function& function, Value value);

// Nothing if slices along that loop axis depend on each other, and for control flow.
std::optional<AxisRule> axis_rule(const Function& function, Value value, int64_t axis);

}  // namespace pronghorn::graph
