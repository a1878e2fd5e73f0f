#pragma once

#include "base/dtype.h"
#include "base/primitive.h"
#include "base/target.h"
#include "graph/graph.h"

namespace pronghorn::maths {

// The code to inline for an elementary primitive or a float kRem, or null to call the library. It
// is a rank-0 function of Parameter, ScalarConstant and Elementwise nodes, and lives for ever.
//
// Inside it, an elementary primitive or a float kRem means the library's function, and the call in
// select(p, call, y) is rare enough to be worth a branch. It has kFma only if the target does.
const graph::Function* definition(Primitive op, DType dtype, const Target& target);

// Whether the definition has such a branch.
bool has_rare_branch(Primitive op, DType dtype, const Target& target);

}  // namespace pronghorn::maths
