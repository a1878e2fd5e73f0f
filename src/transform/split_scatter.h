#pragma once

#include "graph/builder.h"

// A scatter of many updates into a few elements goes to several arrays, which are then combined.
namespace pronghorn::transform {

// False for anything but a scatter that combines in any order.
bool is_worth_splitting(const graph::Function& function, const graph::Node& node);

graph::Value add_split_scatter(graph::Builder& builder, graph::Scatter scatter,
                               graph::Values operands);

}  // namespace pronghorn::transform
