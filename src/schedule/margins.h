#pragma once

#include <algorithm>
#include <optional>

#include "graph/graph.h"

// Rolling or padding an array only shifts the middle of each row. Its readers can load that middle
// from where it lies, if they take the few columns at each end one by one.
namespace pronghorn::schedule {

// Columns at the start and at the end of each row.
struct Margins {
  int64_t low = 0;
  int64_t high = 0;

  int64_t widest() const { return std::max(low, high); }
};

// Of a concatenation or a pad whose rows are long and nearly all from one operand.
std::optional<Margins> margins_of(const graph::Function& function, const graph::Node& node);

// The widest margins that a nest can afford, if each point takes this many instructions.
int64_t affordable_margin(int64_t instructions);

// Whether the rows of the view or gather `node` are runs of its operand's rows.
bool keeps_rows(const graph::Function& function, const graph::Node& node);

}  // namespace pronghorn::schedule
