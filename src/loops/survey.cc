#include "loops/survey.h"

#include <algorithm>
#include <array>

namespace pronghorn::loops {
namespace {

using Expression = Nest::Expression;
using Output = Nest::Output;
// By atom or by expression, a bit for each axis that it depends on.
using AxisMasks = std::vector<uint64_t>;

uint64_t axes_of(const Nest& nest, const Index& index, const AxisMasks& atoms) {
  uint64_t mask = 0;
  for (const Index::Term& term : index.terms) {
    mask |= atoms[term.atom] | axes_of(nest, nest.algebra[term.atom].dividend, atoms);
  }
  return mask;
}

Dims steps_of(const Nest& nest, const Index& offset, const AxisMasks& atoms) {
  Dims steps;
  Index rest = offset;
  for (const Nest::Axis& axis : nest.axes) {
    steps.push_back(offset.factor(axis.variable));
    rest.add(Index::of(axis.variable, steps.back()), -1);
  }
  const uint64_t irregular = axes_of(nest, rest, atoms);
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if ((irregular >> a & 1) != 0) steps[a] = kIrregular;
  }
  return steps;
}

int64_t count_live_values(const Nest& nest, const AxisMasks& varies) {
  std::vector<bool> is_live(varies.size());
  int64_t live = 0;
  const auto need = [&](Nest::Id id) {
    if (varies[id] == 0 || is_live[id]) return;
    is_live[id] = true;
    ++live;
  };
  for (const Output& output : nest.outputs) {
    for (const Nest::Target& target : output.targets) need(target.value);
  }
  int64_t most = live;
  for (size_t id = varies.size(); id-- > 0;) {
    live -= is_live[id] ? 1 : 0;
    for (Nest::Id operand : nest.expressions[id].operands) need(operand);
    most = std::max(most, live);
  }
  return most;
}

std::vector<size_t> find_ordered_collisions(const Nest& nest) {
  const auto commutes = [](const Output& output) {
    const auto op = output.combiner ? single_primitive(*output.combiner) : std::nullopt;
    return output.kind != Output::Kind::kUpdate || (op && info(*op).commutative);
  };
  if (std::ranges::all_of(nest.outputs, commutes)) return {};
  std::vector<size_t> axes;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (nest.axes[a].role == Nest::Role::kColliding) axes.push_back(a);
  }
  return axes;
}

// The widest type that does a fair share of the work fills one vector; wider ones take several.
int64_t lanes_for(const std::array<int64_t, 9>& cost_by_width, const Target& target) {
  int bytes = 8;
  while (bytes > 1 && 5 * cost_by_width[bytes] < std::ranges::max(cost_by_width)) bytes /= 2;
  const bool has_wide = cost_by_width[4] + cost_by_width[8] > 0;
  return target.vector_bytes / std::max(bytes, has_wide ? 2 : 1);
}

}  // namespace

Survey survey(const Nest& nest, const Target& target, bool wants_live_values) {
  Survey facts{.cost = instruction_count(nest),
               .ordered_collisions = find_ordered_collisions(nest)};
  AxisMasks atoms(nest.algebra.size());
  for (size_t a = 0; a < nest.axes.size(); ++a) atoms[nest.axes[a].variable] = uint64_t{1} << a;
  AxisMasks expressions;
  std::array<int64_t, 9> cost_by_width{};
  for (const Expression& e : nest.expressions) {
    uint64_t mask = e.kind == Expression::Kind::kStart ? 0 : axes_of(nest, e.index, atoms);
    for (Nest::Id operand : e.operands) mask |= expressions[operand];
    expressions.push_back(mask);
    if (e.kind == Expression::Kind::kStart) atoms[e.index.terms[0].atom] = mask;
    if (e.kind == Expression::Kind::kRunning) ++facts.running;
    if (e.kind == Expression::Kind::kLoad) {
      facts.accesses.push_back({steps_of(nest, e.index, atoms), byte_width(e.dtype), false, false});
    }
    if (mask == 0 || e.dtype == DType::kBool) continue;
    cost_by_width[byte_width(e.dtype)] +=
        e.kind == Expression::Kind::kPrimitive ? info(e.primitive).cost : 1;
  }
  for (const Output& output : nest.outputs) {
    const bool is_reduction = output.kind == Output::Kind::kReduction;
    for (const Nest::Target& written : output.targets) {
      const int width = byte_width(nest.arrays[written.array].dtype);
      facts.accesses.push_back({steps_of(nest, written.offset, atoms), width, true, is_reduction});
      ++cost_by_width[width];
    }
    facts.updates |= output.kind == Output::Kind::kUpdate;
    facts.accumulators += is_reduction ? std::ssize(output.targets) : 0;
    facts.ordered |= is_reduction && !output.reorderable;
  }
  facts.width = lanes_for(cost_by_width, target);
  if (wants_live_values) facts.live_values = count_live_values(nest, expressions);
  return facts;
}

}  // namespace pronghorn::loops
