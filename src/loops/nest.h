#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/primitive.h"
#include "graph/graph.h"
#include "loops/index.h"

namespace pronghorn::loops {

// What to compute at each point of a box, with no loop order or vector axis chosen yet.
struct Nest {
  using Id = uint32_t;  // of an expression
  static constexpr Id kNone = ~Id{0};

  enum class Role : uint8_t {
    kParallel,
    kReduced,   // accumulators run along it, in order unless they are reorderable
    kColliding  // points along it may update one element
  };
  struct Axis {
    Atom variable;
    int64_t extent;  // at least 2
    Role role = Role::kParallel;
  };

  struct Array {
    DType dtype;
    int64_t size;  // offsets in [0, size) may be read
  };

  struct Expression {
    enum class Kind : uint8_t {
      kConstant,
      kPrimitive,
      kLoad,      // `array` at the offset `index`
      kPosition,  // the value of `index`
      kStart,     // gives the variable in `index` the operand's value, clamped to its range unless
                  // `bits`
      kRunning    // `primitive` over the operand's values so far along the reduced axes
    };
    Kind kind;
    DType dtype;
    Primitive primitive = Primitive::kAdd;
    absl::InlinedVector<Id, 3> operands;
    uint64_t bits = 0;
    uint32_t array = 0;
    graph::Location location = 0;
    Index index;
  };

  struct Target {
    uint32_t array;
    Index offset;
    Id value;
    Id initial = kNone;  // of a reduction
  };
  struct Output {
    enum class Kind : uint8_t {
      kStore,
      kUpdate,  // combines with what is there, where `guard` holds
      kReduction
    };
    Kind kind;
    absl::InlinedVector<Target, 1> targets;
    graph::Region combiner;
    Id guard = kNone;
    bool reorderable = false;
    graph::Location location = 0;
  };

  int64_t points() const;
  // Visits every index, and says whether it is an offset into memory.
  void for_each_index(absl::FunctionRef<void(Index&, bool is_offset)> visit);

  IndexAlgebra algebra;
  std::vector<Axis> axes;
  std::vector<Array> arrays;
  std::vector<Expression> expressions;  // operands and starts come before their users
  std::vector<Output> outputs;
  // An output overwrites an input, so no point may be run twice.
  bool in_place = false;
};

// Drops the expressions that no output needs.
void remove_unused(Nest& nest);

// Splits axes so that quotients and remainders vanish, then joins axes that are walked as one.
void normalize_axes(Nest& nest);

// Roughly the vector instructions for one point.
int64_t instruction_count(const Nest& nest);

// One line, as in `64x1000r:max,exp`: the axes, and the costliest operations.
std::string summary(const Nest& nest);
std::string to_string(const Nest& nest);

}  // namespace pronghorn::loops
