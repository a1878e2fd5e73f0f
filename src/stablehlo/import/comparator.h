#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace pronghorn::stablehlo {

// A sort's comparator, as a lexicographic comparison of keys.
struct SortKeys {
  // A scalar function from one element of each operand to the keys, most significant first.
  graph::Region function;
  std::vector<runtime::SortSpec::Key> orders;
};

// Nothing if the comparator is not of that form.
std::optional<SortKeys> recognise_keys(const graph::Function& comparator);

}  // namespace pronghorn::stablehlo
