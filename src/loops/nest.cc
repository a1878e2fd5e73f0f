#include "loops/nest.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace pronghorn::loops {
namespace {

using Expression = Nest::Expression;

void replace_variables(Nest& nest, absl::FunctionRef<Index(Atom)> replacement) {
  nest.for_each_index(
      [&](Index& index, bool) { index = nest.algebra.substitute(index, replacement); });
}

// The extent of an inner part of `axis` whose splitting off helps a division in `index`, or 1.
int64_t useful_split(const IndexAlgebra& algebra, const Index& index, const Nest::Axis& axis) {
  for (const Index::Term& term : index.terms) {
    const IndexAlgebra::AtomInfo& atom = algebra[term.atom];
    if (atom.kind == IndexAlgebra::Kind::kVariable) continue;
    if (const int64_t inner = useful_split(algebra, atom.dividend, axis); inner > 1) return inner;
    const int64_t period =
        atom.divisor / std::gcd(atom.dividend.factor(axis.variable), atom.divisor);
    if (period > 1 && period < axis.extent && axis.extent % period == 0) return period;
  }
  return 1;
}

void split_axes(Nest& nest) {
  for (size_t a = 0; a < nest.axes.size();) {
    const Nest::Axis axis = nest.axes[a];
    int64_t inner_extent = 1;
    nest.for_each_index([&](Index& index, bool) {
      if (inner_extent == 1) inner_extent = useful_split(nest.algebra, index, axis);
    });
    if (inner_extent == 1) {
      ++a;
      continue;
    }
    const Atom outer = nest.algebra.variable(axis.extent / inner_extent);
    const Atom inner = nest.algebra.variable(inner_extent);
    replace_variables(nest, [&](Atom variable) {
      if (variable != axis.variable) return Index::of(variable);
      return Index::of(outer, inner_extent) + Index::of(inner);
    });
    nest.axes[a] = {inner, inner_extent, axis.role};
    nest.axes.insert(nest.axes.begin() + a, {outer, axis.extent / inner_extent, axis.role});
  }
}

bool walk_as_one(Nest& nest, const Nest::Axis& outer, const Nest::Axis& inner) {
  bool joined = outer.role == inner.role;
  nest.for_each_index([&](Index& index, bool) {
    joined = joined &&
             index.factor(outer.variable) == index.factor(inner.variable) * inner.extent &&
             !nest.algebra.is_divided(index, outer.variable) &&
             !nest.algebra.is_divided(index, inner.variable);
  });
  return joined;
}

bool join_two_axes(Nest& nest) {
  for (size_t o = 0; o < nest.axes.size(); ++o) {
    for (size_t i = 0; i < nest.axes.size(); ++i) {
      const Nest::Axis outer = nest.axes[o];
      const Nest::Axis inner = nest.axes[i];
      const bool keeps_order = outer.role == Nest::Role::kParallel || i == o + 1;
      if (i == o || !keeps_order || !walk_as_one(nest, outer, inner)) continue;
      const Atom joined = nest.algebra.variable(outer.extent * inner.extent);
      replace_variables(nest, [&](Atom variable) {
        if (variable == outer.variable) return Index();
        return Index::of(variable == inner.variable ? joined : variable);
      });
      nest.axes[i] = {joined, outer.extent * inner.extent, inner.role};
      nest.axes.erase(nest.axes.begin() + o);
      return true;
    }
  }
  return false;
}

// A copy of short records, such as complex numbers or pixels, is a copy of wider integers.
bool widen_copy(Nest& nest, size_t axis) {
  const auto [variable, extent, role] = nest.axes[axis];
  const int64_t bytes = extent * byte_width(nest.arrays[0].dtype);
  bool fits =
      nest.axes.size() > 1 && bytes <= 8 && std::has_single_bit(static_cast<uint64_t>(bytes)) &&
      std::ranges::all_of(nest.expressions,
                          [](const Expression& e) { return e.kind == Expression::Kind::kLoad; }) &&
      std::ranges::all_of(
          nest.outputs,
          [](const Nest::Output& o) { return o.kind == Nest::Output::Kind::kStore; }) &&
      std::ranges::all_of(nest.arrays,
                          [&](const Nest::Array& a) { return a.dtype == nest.arrays[0].dtype; });
  nest.for_each_index([&](Index& index, bool) {
    fits = fits && index.factor(variable) == 1 && !nest.algebra.is_divided(index, variable) &&
           index.constant % extent == 0 && std::ranges::all_of(index.terms, [&](Index::Term term) {
             return term.atom == variable || term.factor % extent == 0;
           });
  });
  if (!fits) return false;
  nest.for_each_index([&](Index& index, bool) {
    index = nest.algebra.quotient(index - Index::of(variable), extent);
  });
  const DType wide = dtype_of(kUnsigned, static_cast<int>(8 * bytes));
  for (Expression& load : nest.expressions) load.dtype = wide;
  for (Nest::Array& array : nest.arrays) array = {wide, array.size / extent};
  nest.axes.erase(nest.axes.begin() + axis);
  return true;
}

void mark_atoms(const IndexAlgebra& algebra, const Index& index, std::vector<bool>& marks) {
  for (const Index::Term& term : index.terms) {
    if (marks[term.atom]) continue;
    marks[term.atom] = true;
    mark_atoms(algebra, algebra[term.atom].dividend, marks);
  }
}

std::string describe(const Nest& nest, const Expression& e) {
  std::string index = nest.algebra.to_string(e.index);
  const std::string operands = fmt::format("e{}", fmt::join(e.operands, ", e"));
  switch (e.kind) {
    case Expression::Kind::kConstant: return to_string(Scalar{e.dtype, e.bits});
    case Expression::Kind::kPrimitive:
      return fmt::format("{} {}", info(e.primitive).name, operands);
    case Expression::Kind::kLoad: return fmt::format("a{}[{}]", e.array, index);
    case Expression::Kind::kPosition: return index;
    case Expression::Kind::kStart: return fmt::format("{} := {}", index, operands);
    case Expression::Kind::kRunning:
      return fmt::format("running {} {}", info(e.primitive).name, operands);
  }
  return {};
}

}  // namespace

int64_t Nest::points() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  return count;
}

void Nest::for_each_index(absl::FunctionRef<void(Index&, bool)> visit) {
  for (Expression& e : expressions) {
    if (e.kind == Expression::Kind::kLoad) visit(e.index, true);
    if (e.kind == Expression::Kind::kPosition) visit(e.index, false);
  }
  for (Output& output : outputs) {
    for (Target& target : output.targets) visit(target.offset, true);
  }
}

void remove_unused(Nest& nest) {
  std::vector<Nest::Id> renamed(nest.expressions.size(), Nest::kNone);
  const auto for_each_root = [&](const auto& visit) {
    for (Nest::Output& output : nest.outputs) {
      if (output.guard != Nest::kNone) visit(output.guard);
      for (Nest::Target& target : output.targets) {
        visit(target.value);
        if (target.initial != Nest::kNone) visit(target.initial);
      }
    }
  };
  for_each_root([&](Nest::Id id) { renamed[id] = id; });
  std::vector<bool> is_used(nest.algebra.size());
  for (const Nest::Output& output : nest.outputs) {
    for (const Nest::Target& target : output.targets)
      mark_atoms(nest.algebra, target.offset, is_used);
  }
  for (Nest::Id id = renamed.size(); id-- > 0;) {
    const Expression& e = nest.expressions[id];
    if (e.kind == Expression::Kind::kStart && is_used[e.index.terms[0].atom]) renamed[id] = id;
    if (renamed[id] == Nest::kNone) continue;
    mark_atoms(nest.algebra, e.index, is_used);
    for (Nest::Id operand : e.operands) renamed[operand] = operand;
  }
  Nest::Id kept = 0;
  for (Nest::Id id = 0; id < renamed.size(); ++id) {
    if (renamed[id] == Nest::kNone) continue;
    for (Nest::Id& operand : nest.expressions[id].operands) operand = renamed[operand];
    if (kept != id) nest.expressions[kept] = std::move(nest.expressions[id]);
    renamed[id] = kept++;
  }
  nest.expressions.resize(kept);
  for_each_root([&](Nest::Id& id) { id = renamed[id]; });
}

void normalize_axes(Nest& nest) {
  split_axes(nest);
  while (join_two_axes(nest)) {
  }
  for (size_t axis = 0; axis < nest.axes.size() && !widen_copy(nest, axis);) ++axis;
}

int64_t instruction_count(const Nest& nest) {
  int64_t count = 0;
  for (const Expression& e : nest.expressions) {
    if (e.kind == Expression::Kind::kPrimitive) {
      count += info(e.primitive).cost;
    } else if (e.kind != Expression::Kind::kConstant) {
      count += e.kind == Expression::Kind::kLoad ? 1 : 3;
    }
  }
  for (const Nest::Output& output : nest.outputs) {
    count += std::ssize(output.targets);
    if (output.combiner) count += output.combiner->size() - std::ssize(output.combiner->parameters);
  }
  return count;
}

std::string summary(const Nest& nest) {
  static constexpr std::array kRoles = {"", "r", "c"};
  std::vector<std::string> extents;
  extents.reserve(nest.axes.size());
  for (const Nest::Axis& axis : nest.axes) {
    extents.push_back(fmt::format("{}{}", axis.extent, kRoles[static_cast<size_t>(axis.role)]));
  }
  std::array<std::pair<int, std::string_view>, kPrimitives.size()> costs;
  for (const Expression& e : nest.expressions) {
    if (e.kind != Expression::Kind::kPrimitive) continue;
    auto& [cost, name] = costs[static_cast<size_t>(e.primitive)];
    cost += info(e.primitive).cost;
    name = info(e.primitive).name;
  }
  std::ranges::partial_sort(costs, costs.begin() + 3, std::greater());
  std::vector<std::string_view> names;
  for (size_t i = 0; i < 3 && costs[i].first > 0; ++i) names.push_back(costs[i].second);
  if (names.empty()) names = {"copy"};
  return fmt::format("{}:{}", fmt::join(extents, "x"), fmt::join(names, ","));
}

std::string to_string(const Nest& nest) {
  static constexpr std::array kRoles = {"", " reduced", " colliding"};
  static constexpr std::array kOutputs = {"store", "update", "reduce"};
  std::string text = "nest";
  for (const Nest::Axis& axis : nest.axes) {
    text += fmt::format(" (i{} < {}{})", axis.variable, axis.extent,
                        kRoles[static_cast<size_t>(axis.role)]);
  }
  for (size_t id = 0; id < nest.expressions.size(); ++id) {
    const Expression& e = nest.expressions[id];
    text += fmt::format("\n  e{}: {} = {}", id, name(e.dtype), describe(nest, e));
  }
  for (const Nest::Output& output : nest.outputs) {
    for (const Nest::Target& target : output.targets) {
      text += fmt::format("\n  {} a{}[{}], e{}", kOutputs[static_cast<size_t>(output.kind)],
                          target.array, nest.algebra.to_string(target.offset), target.value);
    }
  }
  return text;
}

}  // namespace pronghorn::loops
