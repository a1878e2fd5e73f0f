#include "loops/edges.h"

#include <algorithm>

#include "loops/vectorize.h"

namespace pronghorn::loops {

Nest take_edges(Nest& nest, size_t first) {
  Nest edges = nest;
  edges.outputs.erase(edges.outputs.begin(), edges.outputs.begin() + first);
  nest.outputs.resize(first);
  remove_unused(nest);
  remove_unused(edges);
  const Index& offset = edges.outputs[0].targets[0].offset;
  std::erase_if(edges.axes, [&](const Nest::Axis& axis) {
    return offset.factor(axis.variable) == 0 && !edges.algebra.is_divided(offset, axis.variable);
  });
  return edges;
}

void emit_edges(CodeBuilder& code, const Nest& edges, const Nest& nest, const Strategy& strategy,
                std::span<const Pointer> bases) {
  const auto ranged = std::ranges::find(strategy.loops, true, &Strategy::Loop::is_ranged);
  bool is_once = ranged != strategy.loops.end();
  Strategy scalar;
  for (size_t axis = 0; axis < edges.axes.size(); ++axis) {
    const bool follows = is_once && ranged->kind == Strategy::Loop::Kind::kPlain &&
                         nest.axes[ranged->axis].variable == edges.axes[axis].variable;
    scalar.loops.push_back({.axis = axis, .is_ranged = follows});
    is_once &= !follows;
  }
  // Where threads share out something other than rows, the first of them takes all the edges.
  if (is_once)
    code.open(Opcode::kIf, code.apply(Primitive::kEq, code.range_begin(), code.integer(0)));
  vectorize(code, edges, scalar, bases);
  if (is_once) code.close();
}

}  // namespace pronghorn::loops
