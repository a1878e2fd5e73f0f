#include "transform/pair_loops.h"

#include <algorithm>
#include <array>

#include "graph/copier.h"
#include "graph/ops.h"
#include "graph/rewriter.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

using Pair = std::array<Value, 2>;

// In elements a trip. More than this is shared between threads step by step.
constexpr int64_t kLargestStep = 8192;
// In elements over all trips, which take some tens of microseconds.
constexpr int64_t kLeastWork = 200'000;
// Both tiles have room for both loops' results, and cannot write them in place.
constexpr int64_t kMostResultBytes = 4 << 20;

// What a step computes. A product or a routine is at least as long as its operands.
int64_t elements_of(const Function& body, const Node& node) {
  if (!node.is<Dot>() && !node.is<Library>()) return node.is<Elementwise>() ? node.type.size() : 0;
  int64_t most = node.type.size();
  for (Value operand : node.operands) most = std::max(most, body.type(operand).size());
  return most;
}

bool is_long_and_narrow(const Function& function, Value value) {
  const auto* loop = function[value].get_if<While>();
  if (loop == nullptr || loop->trips == 0) return false;
  int64_t work = 0;
  for (const Node& node : loop->body->nodes) {
    if (node.is<Tiled>() || node.is<While>()) return false;
    const int64_t elements = elements_of(*loop->body, node);
    if (elements > kLargestStep) return false;
    work += elements;
  }
  int64_t bytes = 0;
  for (const ArrayType& type : result_types(function, value))
    bytes += std::min(type.bytes(), kMostResultBytes + 1);
  return work >= kLeastWork / loop->trips && bytes <= kMostResultBytes;
}

// By value, whether it is `source` or depends on it.
std::vector<bool> dependants_of(const Function& function, Value source) {
  std::vector<bool> depends(function.size());
  for (Value value = source; value < function.size(); ++value) {
    depends[value] = value == source || std::ranges::any_of(function[value].operands,
                                                            [&](Value x) { return depends[x]; });
  }
  return depends;
}

std::optional<Pair> find_pair(const Function& function) {
  // Each search walks the function, so only the first few loops are tried.
  constexpr size_t kMostLoops = 8;
  Values loops;
  for (Value value = 0; value < function.size() && loops.size() < kMostLoops; ++value) {
    if (is_long_and_narrow(function, value)) loops.push_back(value);
  }
  for (size_t i = 0; i + 1 < loops.size(); ++i) {
    const std::vector<bool> depends = dependants_of(function, loops[i]);
    for (Value later : std::span(loops).subspan(i + 1)) {
      if (!depends[later]) return Pair{loops[i], later};
    }
  }
  return std::nullopt;
}

// Two tiles, each of which takes the branch of its own loop. Returns each loop's results.
std::array<Values, 2> add_pair(Builder& builder, const Function& source, Pair pair,
                               const std::array<Values, 2>& operands) {
  Values all = operands[0];
  all.insert(all.end(), operands[1].begin(), operands[1].end());
  const auto parameters_of = [&](Builder& inner) {
    inner.set_location(builder.location());
    Values parameters;
    for (Value value : all) parameters.push_back(inner.parameter(builder.type(value)));
    return parameters;
  };

  Case choice;
  std::vector<ArrayType> types;
  for (size_t chosen : {0, 1}) {
    Builder branch;
    Values given = parameters_of(branch);
    for (size_t i = 0; i < all.size(); ++i) {
      if (is_arbitrary(builder.function(), all[i]))
        given[i] = arbitrary(branch, builder.type(all[i]));
    }
    const auto* middle = given.cbegin() + operands[0].size();
    const Values own = chosen == 0 ? Values(given.cbegin(), middle) : Values(middle, given.cend());
    Values results;
    for (size_t side : {0, 1}) {
      const Values made =
          side == chosen ? clone(branch, source, pair[side], source[pair[side]].op, own) : Values();
      const std::vector<ArrayType> wanted = result_types(source, pair[side]);
      for (size_t i = 0; i < wanted.size(); ++i) {
        const Tensor result =
            side == chosen ? Tensor{&branch, made[i]} : arbitrary(branch, wanted[i]);
        results.push_back(reshape(result, join({{1}}, result.shape())));
      }
    }
    types.clear();
    for (Value result : results) types.push_back(branch.type(result));
    choice.branches.push_back(std::move(branch).finish(results));
  }

  Builder tile;
  Values arguments = parameters_of(tile);
  arguments.insert(arguments.begin(), reshape({&tile, tile.parameter({DType::kS32, {1}})}, {}));
  const Values chosen = tile.add_tuple(choice, arguments, types);
  const Tiled both{std::move(tile).finish(chosen), 2, join(Dims(all.size(), Tiled::kWhole), {{0}}),
                   Dims(types.size(), 0)};
  all.push_back(iota(builder, {DType::kS32, {2}}, 0));
  for (ArrayType& type : types) type.shape[0] = 2;
  const Values stacked = builder.add_tuple(both, all, types);
  std::array<Values, 2> results;
  for (size_t i = 0; i < stacked.size(); ++i) {
    const int64_t side = i < source[pair[0]].result_count ? 0 : 1;
    results[side].push_back(index_axis({&builder, stacked[i]}, 0, side));
  }
  return results;
}

// Adds whatever needs neither loop, then the pair, and then the rest.
Region with_pair(const Function& source, Pair pair) {
  const std::vector<bool> after_first = dependants_of(source, pair[0]);
  const std::vector<bool> after_second = dependants_of(source, pair[1]);
  Copier copier(source);
  const auto copy_nodes = [&](bool late) {
    for (Value value = 0; value < source.size(); ++value) {
      const Node& node = source[value];
      if (!node.is<Parameter>() && !node.is<Result>() && value != pair[0] && value != pair[1] &&
          late == (after_first[value] || after_second[value])) {
        copier.add(value);
      }
    }
  };
  copy_nodes(false);
  copier.builder.set_location(source[pair[0]].location);
  const auto results =
      add_pair(copier.builder, source, pair,
               {copier.get(source[pair[0]].operands), copier.get(source[pair[1]].operands)});
  for (size_t side : {0, 1}) copier.set(pair[side], results[side]);
  copy_nodes(true);
  return std::move(copier).finish();
}

}  // namespace

Region pair_loops(const Region& main) {
  if (main->has_effects) return main;  // which must keep their order
  Region result = main;
  for (std::optional<Pair> pair; (pair = find_pair(*result));) result = with_pair(*result, *pair);
  return result;
}

}  // namespace pronghorn::transform
