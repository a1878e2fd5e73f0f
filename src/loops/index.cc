#include "loops/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace pronghorn::loops {
namespace {

int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

// index = unit * multiples + rest, where `multiples` takes every term that `unit` divides.
std::pair<Index, Index> split_multiples(const Index& index, int64_t unit) {
  Index multiples;
  Index rest = index.constant;
  for (const auto [atom, factor] : index.terms) {
    if (factor % unit == 0) {
      multiples.terms.push_back({atom, factor / unit});
    } else {
      rest.terms.push_back({atom, factor});
    }
  }
  return {multiples, rest};
}

}  // namespace

Index Index::of(Atom atom, int64_t factor) {
  Index index;
  if (factor != 0) index.terms.push_back({atom, factor});
  return index;
}

int64_t Index::factor(Atom atom) const {
  const auto* found = std::ranges::find(terms, atom, &Term::atom);
  return found == terms.end() ? 0 : found->factor;
}

Index& Index::add(const Index& other, int64_t scale) {
  if (scale == 0) return *this;
  constant += other.constant * scale;
  for (const auto [atom, factor] : other.terms) {
    auto* at = std::ranges::lower_bound(terms, atom, {}, &Term::atom);
    if (at == terms.end() || at->atom != atom) {
      terms.insert(at, {atom, factor * scale});
      continue;
    }
    at->factor += factor * scale;
    if (at->factor == 0) terms.erase(at);
  }
  return *this;
}

Atom IndexAlgebra::variable(int64_t extent) {
  atoms_.push_back({Kind::kVariable, extent - 1});
  return static_cast<Atom>(atoms_.size() - 1);
}

Atom IndexAlgebra::intern(Kind kind, const Index& dividend, int64_t divisor) {
  const auto found = std::ranges::find_if(atoms_, [&](const AtomInfo& atom) {
    return atom.kind == kind && atom.divisor == divisor && atom.dividend == dividend;
  });
  if (found != atoms_.end()) return static_cast<Atom>(found - atoms_.begin());
  const int64_t greatest =
      kind == Kind::kQuotient ? range(dividend).greatest / divisor : divisor - 1;
  atoms_.push_back({kind, greatest, dividend, divisor});
  return static_cast<Atom>(atoms_.size() - 1);
}

IndexAlgebra::Division IndexAlgebra::divide(const Index& dividend, int64_t divisor) {
  // What is left of the dividend once whole multiples of `unit` are out starts in [0, unit).
  const auto split = [&](const Index& index, int64_t unit) {
    auto [multiples, rest] = split_multiples(index, unit);
    multiples.constant = floor_div(range(rest).least, unit);
    rest.constant -= multiples.constant * unit;
    return Division{multiples, rest};
  };
  const auto [whole, rest] = split(dividend, divisor);
  if (range(rest).greatest < divisor) return {whole, rest};

  // (g*a + b) / (g*c) is a / c if b is in [0, g).
  for (const Index::Term& term : rest.terms) {
    const int64_t unit = std::gcd(term.factor, divisor);
    if (unit == 1) continue;
    const auto [high, low] = split(rest, unit);
    if (range(low).greatest >= unit) continue;
    const Division inner = divide(high, divisor / unit);
    return {whole + inner.quotient, inner.remainder * unit + low};
  }

  Division result{Index::of(intern(Kind::kQuotient, rest, divisor)),
                  Index::of(intern(Kind::kRemainder, rest, divisor))};
  if (rest.terms.size() == 1 && rest.terms[0].factor == 1 && rest.constant == 0) {
    const AtomInfo inner = atoms_[rest.terms[0].atom];
    if (inner.kind == Kind::kQuotient) {
      result.quotient = quotient(inner.dividend, inner.divisor * divisor);
    } else if (inner.kind == Kind::kRemainder && inner.divisor % divisor == 0) {
      result.remainder = remainder(inner.dividend, divisor);
    }
  }
  result.quotient.add(whole);
  return result;
}

Index IndexAlgebra::quotient(const Index& dividend, int64_t divisor) {
  return divisor == 1 ? dividend : divide(dividend, divisor).quotient;
}

Index IndexAlgebra::remainder(const Index& dividend, int64_t divisor) {
  return divisor == 1 ? 0 : divide(dividend, divisor).remainder;
}

int64_t IndexAlgebra::count_divisions(const Index& index) const {
  int64_t count = 0;
  for (const Index::Term& term : index.terms) {
    const AtomInfo& atom = atoms_[term.atom];
    if (atom.kind != Kind::kVariable) count += 1 + count_divisions(atom.dividend);
  }
  return count;
}

Index IndexAlgebra::recombined(Index index) {
  const auto span = [&](const Index& of) {
    const auto [least, greatest] = range(of);
    return greatest - least;
  };
  for (size_t i = 0; i < index.terms.size();) {
    const auto [atom, factor] = index.terms[i++];
    if (atoms_[atom].kind != Kind::kRemainder) continue;
    const AtomInfo info = atoms_[atom];
    const Index expanded = info.dividend - quotient(info.dividend, info.divisor) * info.divisor;
    Index candidate = index - Index::of(atom, factor) + expanded * factor;
    // Terms that cancel only in their sum loosen the range, and when nested would overflow.
    if (span(candidate) <= 2 * span(index) && count_divisions(candidate) < count_divisions(index)) {
      index = std::move(candidate);
      i = 0;
    }
  }
  return index;
}

Index IndexAlgebra::substitute(const Index& index, absl::FunctionRef<Index(Atom)> replacement) {
  Index result = index.constant;
  for (const auto [atom, factor] : index.terms) {
    if (atoms_[atom].kind == Kind::kVariable) {
      result.add(replacement(atom), factor);
      continue;
    }
    const AtomInfo info = atoms_[atom];
    const Division division = divide(substitute(info.dividend, replacement), info.divisor);
    result.add(info.kind == Kind::kQuotient ? division.quotient : division.remainder, factor);
  }
  return recombined(std::move(result));
}

IndexAlgebra::Range IndexAlgebra::range(const Index& index) const {
  Range range{index.constant, index.constant};
  for (const auto [atom, factor] : index.terms) {
    (factor < 0 ? range.least : range.greatest) += factor * atoms_[atom].greatest;
  }
  return range;
}

bool IndexAlgebra::is_divided(const Index& index, Atom variable) const {
  return std::ranges::any_of(index.terms, [&](const Index::Term& term) {
    const Index& dividend = atoms_[term.atom].dividend;
    return dividend.factor(variable) != 0 || is_divided(dividend, variable);
  });
}

std::string IndexAlgebra::to_string(const Index& index) const {
  std::vector<std::string> parts;
  for (const auto [atom, factor] : index.terms) {
    const AtomInfo& info = atoms_[atom];
    const std::string text =
        info.kind == Kind::kVariable
            ? fmt::format("i{}", atom)
            : fmt::format("(({}) {} {})", to_string(info.dividend),
                          info.kind == Kind::kQuotient ? '/' : '%', info.divisor);
    parts.push_back(factor == 1 ? text : fmt::format("{}*{}", factor, text));
  }
  if (index.constant != 0 || parts.empty()) parts.push_back(std::to_string(index.constant));
  return fmt::format("{}", fmt::join(parts, " + "));
}

}  // namespace pronghorn::loops
