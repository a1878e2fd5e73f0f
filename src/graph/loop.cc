#include "graph/loop.h"

namespace pronghorn::graph {

Values add_loop(Builder& builder, const Values& operands, size_t carried, int64_t trips,
                LoopStep step, const Function* goes_on) {
  const auto start = [&](Builder& inner) {
    inner.set_location(builder.location());
    const Tensor trip{&inner, inner.parameter({DType::kS32, {}})};
    Values state;
    for (Value operand : operands) state.push_back(inner.parameter(builder.type(operand)));
    return std::pair(trip, state);
  };

  Builder condition;
  auto [done, tested] = start(condition);
  Tensor holds = done < trips;
  if (goes_on != nullptr) {
    tested.resize(goes_on->parameters.size());
    holds = holds & Tensor{&condition, condition.inline_call(*goes_on, tested)[0]};
  }

  Builder body;
  const auto [trip, state] = start(body);
  Values next = step(trip, state);
  next.insert(next.begin(), trip + 1);

  Values all = operands;
  all.insert(all.begin(), constant(builder, Scalar::of_int(DType::kS32, 0)));
  std::vector<ArrayType> types;
  for (Value value : std::span(all).first(1 + carried)) types.push_back(builder.type(value));
  const While loop{std::move(condition).finish({{holds}}), std::move(body).finish(next),
                   goes_on == nullptr ? trips : 0};
  const Values results = builder.add_tuple(loop, all, types);
  return {results.begin() + 1, results.end()};
}

}  // namespace pronghorn::graph
