#include "graph/copier.h"

#include <algorithm>

#include "graph/rewriter.h"

namespace pronghorn::graph {

Copier::Copier(const Function& source) : source_(source), copies_(source.size()) {
  for (Value value : source.parameters) copies_[value] = builder.parameter(source.type(value));
}

Value Copier::get(Value value) {
  if (!copies_[value]) add(source_[value].is<Result>() ? source_[value].operands[0] : value);
  return *copies_[value];
}

Values Copier::get(const Values& values) {
  Values copies;
  for (Value value : values) copies.push_back(get(value));
  return copies;
}

void Copier::add(Value value) {
  const Node& node = source_[value];
  Values operands = get(node.operands);
  builder.set_location(node.location);
  set(value, clone(builder, source_, value, node.op, std::move(operands)));
}

void Copier::set(Value value, const Values& results) {
  std::ranges::copy(results, copies_.begin() + first_result(source_, value));
}

Region Copier::finish() && {
  const Values results = get(source_.results);
  return std::move(builder).finish(results);
}

}  // namespace pronghorn::graph
