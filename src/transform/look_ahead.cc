#include "transform/look_ahead.h"

#include <algorithm>

#include "graph/loop.h"
#include "graph/ops.h"
#include "graph/rewriter.h"
#include "transform/counted_loop.h"
#include "transform/vmap.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

// In elements. A larger value fills vectors as it is.
constexpr int64_t kLargestValue = 16;
// In instructions a trip. A cheaper value is as quick to compute as to load.
constexpr int64_t kLeastValueCost = 12;
// Its elements lie in different lanes, so each is stored and loaded on its own.
constexpr int64_t kCostPerElement = 4;
// Over all trips. Saving less than about 50 microseconds is not worth further kernels' compiling.
constexpr int64_t kLeastSaving = 100'000;
constexpr int64_t kLeastTrips = 32;
// So that what is computed ahead stays in the first two caches.
constexpr int64_t kMostTripsAhead = 512;

// The instructions that a small node takes, or nothing if it is large or cannot be mapped. Calls
// within calls are left alone.
std::optional<int64_t> cost_of(const Function& function, const Node& node,
                               bool is_in_call = false) {
  // What is only indexed is repeated by a view, but a call would store each repetition.
  const bool may_be_large =
      !is_in_call && (node.is<Parameter>() || node.is<Constant>() || node.is<View>());
  if (!can_map(function, node) || node.type.rank() > kLargestValue ||
      (node.type.size() > kLargestValue && !may_be_large)) {
    return std::nullopt;
  }
  if (const auto* elementwise = node.get_if<Elementwise>())
    return info(elementwise->primitive).cost;
  if (node.is<Reduce>()) {
    return function.type(node.operands[0]).size() <= kLargestValue ? std::optional(2)
                                                                   : std::nullopt;
  }
  if (!node.is<Call>()) return 0;
  if (is_in_call) return std::nullopt;
  const Function& callee = *node.as<Call>().callee;
  int64_t total = 0;
  for (const Node& inner : callee.nodes) {
    const std::optional<int64_t> cost = cost_of(callee, inner, true);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

// What can be computed ahead of a loop's trips.
struct Foresight {
  std::optional<size_t> stepped;  // the state that depends on nothing but itself, if any
  Values values;                  // those that the loop will load
  int64_t saving = 0;             // in instructions a trip
};

class Analysis {
 public:
  Analysis(const Function& body, size_t counter) : body_(body), counter_(counter) {
    for (const Node& node : body.nodes) {
      costs_.push_back(cost_of(body, node));
      int64_t deepest = 0;
      for (Value operand : node.operands) deepest = std::max(deepest, depths_[operand]);
      depths_.push_back(deepest + costs_.back().value_or(0));
    }
  }

  Foresight best() const {
    Foresight best = foresee(std::nullopt);
    for (size_t i = 0; i < body_.results.size(); ++i) {
      const ArrayType& type = body_.type(body_.parameters[i]);
      if (!is_unsigned(type.dtype) || type.size() > kLargestValue) continue;
      Foresight with = foresee(i);
      if (with.saving > best.saving) return with;
    }
    return best;
  }

 private:
  // What follows from the invariants and these of the carried values.
  std::vector<bool> known_from(absl::FunctionRef<bool(size_t)> is_given) const {
    std::vector<bool> known(body_.size());
    for (Value value = 0; value < body_.size(); ++value) {
      const Node& node = body_[value];
      known[value] =
          costs_[value] && std::ranges::all_of(node.operands, [&](Value x) { return known[x]; });
      if (const auto* parameter = node.get_if<Parameter>()) {
        const auto index = static_cast<size_t>(parameter->index);
        known[value] = known[value] && (index >= body_.results.size() || is_given(index));
      }
    }
    return known;
  }

  int64_t total_cost(const Values& roots) const {
    std::vector<bool> is_needed(body_.size());
    for (Value root : roots) is_needed[root] = true;
    int64_t total = 0;
    for (Value value = body_.size(); value-- > 0;) {
      if (!is_needed[value]) continue;
      total += *costs_[value];
      for (Value operand : body_[value].operands) is_needed[operand] = true;
    }
    return total;
  }

  Foresight foresee(std::optional<size_t> stepped) const {
    if (stepped && !known_from([&](size_t i) { return i == stepped; })[body_.results[*stepped]])
      return {};
    const std::vector<bool> known =
        known_from([&](size_t i) { return i == counter_ || i == stepped; });

    // From the end, since a view of a known value leaves the loop to load that value.
    std::vector<bool> is_in_loop(body_.size());
    for (Value result : body_.results) is_in_loop[result] = true;
    Foresight foresight{stepped};
    for (Value value = body_.size(); value-- > 0;) {
      const Node& node = body_[value];
      if (known[value] && !is_in_loop[value]) continue;
      const bool is_loaded = known[value] && !is_tuple(node.op) && !node.is<View>() &&
                             (depths_[value] >= kLeastValueCost || node.is<Result>());
      if (is_loaded) {
        foresight.values.push_back(value);
      } else {
        for (Value operand : node.operands) is_in_loop[operand] = true;
      }
    }
    foresight.saving = total_cost(foresight.values);
    for (Value value : foresight.values)
      foresight.saving -= kLeastValueCost + kCostPerElement * body_.type(value).size();
    // Stepping is done twice: alone, and then in lanes with the rest.
    if (stepped) foresight.saving -= 3 * total_cost({body_.results[*stepped]}) / 2;
    return foresight;
  }

  const Function& body_;
  size_t counter_;
  std::vector<std::optional<int64_t>> costs_;
  std::vector<int64_t> depths_;  // the cost of the longest chain that ends in each value
};

// The part of the body that computes `results`, without its effects.
Region part_of(const Function& body, const Values& results) {
  Function part = body;
  part.results = results;
  Builder builder;
  const Values made =
      replay(builder, part, parameters_like(builder, part), [&](Value value, Values operands) {
        if (!has_effects(part[value].op))
          return clone(builder, part, value, part[value].op, std::move(operands));
        Values nothing;
        for (const ArrayType& type : result_types(part, value))
          nothing.push_back(zeros(builder, type));
        return nothing;
      });
  return std::move(builder).finish(made);
}

// The map of one lane of a mapped array.
AffineMap lane_of(int64_t rank) {
  AffineMap map = AffineMap::identity(rank);
  map.offsets.push_back(0);
  return map;
}

// The values that state `index` has on each of the next `count` trips.
Value step_alone(Builder& builder, const Function& body, size_t index, const Values& state,
                 int64_t count) {
  const Region step = part_of(body, {body.results[index]});
  const ArrayType type = builder.type(state[index]);
  Values operands = {state[index], arbitrary(builder, {type.dtype, join(type.shape, {{count}})})};
  operands.insert(operands.end(), state.begin() + body.results.size(), state.end());
  return add_loop(builder, operands, 2, count, [&](Tensor trip, Values now) -> Values {
    Builder& inner = *trip.builder;
    Values arguments;
    for (size_t i = 0; i < body.results.size(); ++i) {
      arguments.push_back(i == index ? now[0] : zeros(inner, body.type(body.parameters[i])).value);
    }
    arguments.insert(arguments.end(), now.begin() + 2, now.end());
    const Scatter write{lane_of(type.rank()), {{type.rank()}, {count - 1}, true}, true};
    const ArrayType all = inner.type(now[1]);
    return {inner.inline_call(*step, arguments)[0],
            inner.add_tuple(write, {now[1], now[0], broadcast(trip, type.shape)}, {&all, 1})[0]};
  })[1];
}

// The next `ahead` trips of the loop, or those that are left.
Region run_ahead(const While& loop, const CountedLoop& count, const Foresight& foresight,
                 int64_t ahead, Location location) {
  const Function& body = *loop.body;
  Builder builder;
  builder.set_location(location);
  Values state = parameters_like(builder, body);
  Values lanes;
  for (Value value : state) lanes.push_back(repeated(builder, value, ahead));
  // Lanes past the end repeat the last trip, whose indices are known to be valid.
  const Tensor counter{&builder, state[count.counter]};
  const Tensor left = (count.first + count.trips - 1) - counter;
  lanes[count.counter] = counter + min(iota(builder, {counter.dtype(), {ahead}}, 0), left);
  if (foresight.stepped)
    lanes[*foresight.stepped] = step_alone(builder, body, *foresight.stepped, state, ahead);
  const Values computed = add_mapped(builder, *part_of(body, foresight.values), lanes, ahead);
  state.insert(state.end(), computed.begin(), computed.end());

  const auto step = [&](Tensor trip, Values now) {
    Builder& inner = *trip.builder;
    HashMap<Value, Value> loaded;
    for (size_t i = 0; i < computed.size(); ++i) {
      const ArrayType& type = body.type(foresight.values[i]);
      const Gather read{lane_of(type.rank()), {{type.rank()}, {ahead - 1}, true}};
      loaded[foresight.values[i]] =
          inner.add(read, {now[body.parameters.size() + i], broadcast(trip, type.shape)}, type);
    }
    now.resize(body.parameters.size());
    return replay(inner, body, now, [&](Value value, Values operands) {
      Values results = clone(inner, body, value, body[value].op, std::move(operands));
      for (size_t i = 0; i < results.size(); ++i) {
        const auto found = loaded.find(first_result(body, value) + i);
        if (found != loaded.end()) results[i] = found->second;
      }
      return results;
    });
  };
  const Function* goes_on = count.trips % ahead == 0 ? nullptr : loop.condition.get();
  const Values next = add_loop(builder, state, body.results.size(), ahead, step, goes_on);
  return std::move(builder).finish(next);
}

// As many as divide the trips, if that is not far fewer than the most.
int64_t choose_trips_ahead(int64_t trips) {
  for (int64_t ahead = std::min(trips, kMostTripsAhead); ahead >= kLeastTrips; --ahead) {
    if (trips % ahead == 0) return ahead;
  }
  return kMostTripsAhead;
}

class Foreseer : public Rewriter {
  bool enter(const Function& source) override {
    return std::ranges::any_of(source.nodes, [](const Node& node) {
      return node.is<While>() && node.as<While>().trips >= kLeastTrips;
    });
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    auto* loop = std::get_if<While>(&op);
    const auto count = loop != nullptr && loop->trips >= kLeastTrips
                           ? as_counted(builder, *loop, operands)
                           : std::nullopt;
    if (count) {
      const Foresight foresight = Analysis(*loop->body, count->counter).best();
      // It must also be a fair part of a trip, of which each node is at least an instruction.
      if (foresight.saving * count->trips >= kLeastSaving &&
          8 * foresight.saving >= loop->body->size()) {
        const int64_t ahead = choose_trips_ahead(count->trips);
        loop->body = run_ahead(*loop, *count, foresight, ahead, builder.location());
        loop->trips = ceil_div(count->trips, ahead);
      }
    }
    return clone(builder, source, value, std::move(op), std::move(operands));
  }
};

}  // namespace

Region look_ahead(const Region& main) { return Foreseer().run(main); }

}  // namespace pronghorn::transform
