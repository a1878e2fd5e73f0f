#pragma once

#include "graph/graph.h"
#include "runtime/routine_spec.h"

namespace pronghorn::schedule {

// Describes the Dot `value`, on arrays with these strides, to the contraction routine.
runtime::ContractionSpec describe_contraction(const graph::Function& function, graph::Value value,
                                              const Dims& lhs, const Dims& rhs, const Dims& result);

}  // namespace pronghorn::schedule
