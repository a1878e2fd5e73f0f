#pragma once

#include <absl/container/inlined_vector.h>

#include <span>

#include "graph/graph.h"
#include "loops/code_builder.h"

namespace pronghorn::loops {

using Refs = absl::InlinedVector<Ref, 4>;

// Any primitive, in every lane: an elementary function by its definition or by the maths library.
Ref emit_primitive(CodeBuilder& code, Primitive op, DType result, std::span<const Ref> operands);

// A function of scalars, such as a combiner, in every lane.
Refs emit_call(CodeBuilder& code, const graph::Function& function, std::span<const Ref> arguments);

}  // namespace pronghorn::loops
