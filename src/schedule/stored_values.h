#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace pronghorn::schedule {

// Decides, for each value, whether it has a place in memory or is computed where it is used.
// Fusion may still find that a stored value never leaves the nest that computes it.
// `reasons`, if given, receives for each stored value the clause that tells a user why.
std::vector<bool> choose_stored_values(const graph::Function& function,
                                       std::vector<std::string_view>* reasons = nullptr);

// Only changes the indices at which its operand is read.
bool is_index_map(const graph::Node& node);
// What lies under a chain of those.
graph::Value strip_index_maps(const graph::Function& function, graph::Value value);

// A reduction over so few elements that it is an elementwise formula.
bool is_short_reduction(const graph::Function& function, const graph::Node& node);

// The operand whose memory the tuple op's result `index` overwrites, or -1.
int64_t overwritten_operand(const graph::Node& node, int64_t index);

}  // namespace pronghorn::schedule
