#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

namespace pronghorn::loops {

// A variable, or a quotient or remainder of an index, numbered by its IndexAlgebra.
using Atom = uint32_t;

// A constant plus multiples of atoms.
struct Index {
  struct Term {
    Atom atom;
    int64_t factor;
    bool operator==(const Term&) const = default;
  };

  Index() = default;
  Index(int64_t value) : constant(value) {}  // NOLINT(google-explicit-constructor)
  static Index of(Atom atom, int64_t factor = 1);

  bool is_constant() const { return terms.empty(); }
  int64_t factor(Atom atom) const;
  // Adds `scale` times `other`.
  Index& add(const Index& other, int64_t scale = 1);

  bool operator==(const Index&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Index& index) {
    for (const Term& term : index.terms)
      state = H::combine(std::move(state), term.atom, term.factor);
    return H::combine(std::move(state), index.constant);
  }

  int64_t constant = 0;
  absl::InlinedVector<Term, 3> terms;  // by atom, and no factor is zero
};

inline Index operator+(Index a, const Index& b) { return std::move(a.add(b)); }
inline Index operator-(Index a, const Index& b) { return std::move(a.add(b, -1)); }
inline Index operator*(const Index& a, int64_t scale) { return std::move(Index().add(a, scale)); }

// Owns atoms and knows their ranges, which is what lets most quotients and remainders vanish.
class IndexAlgebra {
 public:
  enum class Kind : uint8_t { kVariable, kQuotient, kRemainder };
  struct Range {
    int64_t least, greatest;
  };
  struct AtomInfo {
    Kind kind;
    int64_t greatest;  // the least is 0
    Index dividend;    // never negative
    int64_t divisor = 1;
  };

  // A new variable in [0, extent).
  Atom variable(int64_t extent);
  Index quotient(const Index& dividend, int64_t divisor);
  Index remainder(const Index& dividend, int64_t divisor);

  // Joins c * (x / c) + x % c back into x.
  Index recombined(Index index);
  // Replaces each variable by `replacement(variable)`, and simplifies.
  Index substitute(const Index& index, absl::FunctionRef<Index(Atom)> replacement);

  const AtomInfo& operator[](Atom atom) const { return atoms_[atom]; }
  size_t size() const { return atoms_.size(); }
  Range range(const Index& index) const;
  // Whether `variable` occurs inside a quotient or remainder of the index.
  bool is_divided(const Index& index, Atom variable) const;
  std::string to_string(const Index& index) const;

 private:
  struct Division {
    Index quotient, remainder;
  };
  Division divide(const Index& dividend, int64_t divisor);
  Atom intern(Kind kind, const Index& dividend, int64_t divisor);
  int64_t count_divisions(const Index& index) const;

  std::vector<AtomInfo> atoms_;
};

}  // namespace pronghorn::loops
