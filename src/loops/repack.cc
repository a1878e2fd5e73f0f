#include "loops/repack.h"

#include <algorithm>

#include "loops/strategy.h"

namespace pronghorn::loops {
namespace {

using Expression = Nest::Expression;

// A smaller nest saves less than a call to the copy's kernel and its time to compile are worth.
constexpr int64_t kMinPoints = 8192;
// The copy makes one strided pass, so this bounds its cost to an eighth of what it replaces.
constexpr int64_t kMinReads = 8;

// The nest's axes that a load moves along, if it is affine and reads few elements many times.
std::optional<Dims> axes_worth_copying(const Nest& nest, const Expression& e) {
  if (e.kind != Expression::Kind::kLoad) return std::nullopt;
  Dims axes;
  int64_t size = 1;
  for (int64_t axis = 0; axis < std::ssize(nest.axes); ++axis) {
    if (e.index.factor(nest.axes[axis].variable) == 0) continue;
    axes.push_back(axis);
    size *= nest.axes[axis].extent;
  }
  const bool is_worth_it = axes.size() == e.index.terms.size() &&
                           size <= nest.arrays[e.array].size && size * kMinReads <= nest.points();
  return is_worth_it ? std::optional(axes) : std::nullopt;
}

// Adds a dense array for `load` with `lanes` as its last axis, and to the copy that fills it.
void redirect(Nest& nest, Expression& load, Dims axes, int64_t lanes,
              std::vector<Repacking>& copies) {
  std::ranges::stable_partition(axes, [&](int64_t axis) { return axis != lanes; });
  Index dense;
  int64_t size = 1;
  for (size_t i = axes.size(); i-- > 0; size *= nest.axes[axes[i]].extent) {
    dense.add(Index::of(nest.axes[axes[i]].variable, size));
  }

  nest.arrays.push_back({load.dtype, size});

  // The members of one record are copied together.
  if (copies.empty() || copies.back().source != load.array ||
      copies.back().nest.expressions[0].index.terms != load.index.terms) {
    Nest& copy = copies.emplace_back(Repacking{{nest.algebra}, load.array}).nest;
    copy.arrays = {nest.arrays[load.array]};
    for (int64_t axis : axes)
      copy.axes.push_back({nest.axes[axis].variable, nest.axes[axis].extent});
  }
  Nest& copy = copies.back().nest;
  const Nest::Target target{static_cast<uint32_t>(copy.arrays.size()), dense,
                            static_cast<Nest::Id>(copy.expressions.size())};
  copy.outputs.push_back(
      {.kind = Nest::Output::Kind::kStore, .targets = {target}, .location = load.location});
  copy.arrays.push_back(nest.arrays.back());
  copy.expressions.emplace_back(load).array = 0;
  load.array = static_cast<uint32_t>(nest.arrays.size() - 1);
  load.index = dense;
}

bool is_strided(const Expression& load, const Nest::Axis& axis) {
  return std::abs(load.index.factor(axis.variable)) > 1;
}

}  // namespace

std::vector<Repacking> repack_loads(Nest& nest, const Target& target) {
  if (nest.points() < kMinPoints) return {};
  std::vector<size_t> loads;
  for (size_t id = 0; id < nest.expressions.size(); ++id) {
    if (axes_worth_copying(nest, nest.expressions[id])) loads.push_back(id);
  }
  if (loads.empty()) return {};

  // The lanes are chosen as if each of those loads were adjacent along all its axes.
  Nest ideal = nest;
  for (size_t id : loads) {
    for (Index::Term& term : ideal.expressions[id].index.terms) term.factor = 1;
  }
  const std::optional<size_t> lanes = choose_vector_axis(ideal, target);
  if (!lanes) return {};

  std::vector<Repacking> copies;
  std::ranges::stable_sort(loads, {}, [&](size_t id) { return nest.expressions[id].array; });
  for (size_t id : loads) {
    Expression& load = nest.expressions[id];
    if (!is_strided(load, nest.axes[*lanes])) continue;
    redirect(nest, load, *axes_worth_copying(nest, load), static_cast<int64_t>(*lanes), copies);
  }
  return copies;
}

}  // namespace pronghorn::loops
