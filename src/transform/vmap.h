#pragma once

#include "graph/builder.h"

// Applies a function to many arguments at once, as JAX's vmap does.
namespace pronghorn::transform {

// Whether add_mapped() takes this node. It must take all those of a callee too.
bool can_map(const graph::Function& function, const graph::Node& node);

// Each argument and result has a further last axis, of `count` elements.
graph::Values add_mapped(graph::Builder& builder, const graph::Function& function,
                         const graph::Values& arguments, int64_t count);

// The same `value` `count` times along a further last axis.
graph::Value repeated(graph::Builder& builder, graph::Value value, int64_t count);

}  // namespace pronghorn::transform
