#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/primitive.h"

// The loop IR: structured SSA on explicit vectors, one step above LLVM's.
namespace pronghorn::loops {

// An instruction's position in its function.
using Ref = uint32_t;
inline constexpr Ref kNoRef = ~Ref{0};

// X(name, text). Operands are a, b and c, and `imm` is the immediate.
#define PRONGHORN_OPCODES(X)                                                                      \
  X(Constant, "constant") /* the bits imm in every lane */                                        \
  X(LaneNumbers, "lanes") /* 0, 1, 2, ... */                                                      \
  X(Primitive, "")        /* never an elementary function */                                      \
  X(Library, "library")   /* the maths library's `primitive` */                                   \
  X(Splat, "splat")       /* a in every lane */                                                   \
  X(Shuffle, "shuffle")   /* lanes of a then b, picked by masks[imm...]; -1 is undefined */       \
  X(Extract, "extract")   /* lane imm of a */                                                     \
  X(Any, "any")           /* whether a holds in some lane */                                      \
  X(Begin, "begin")       /* of the range that this call is to cover */                           \
  X(End, "end")                                                                                   \
  X(Slot, "slot")                /* the pointer frame[imm] */                                     \
  X(Stack, "stack")              /* a pointer to imm bytes that last as long as the call */       \
  X(Offset, "offset")            /* the pointer a + b * imm */                                    \
  X(Load, "load")                /* from a + imm, plus b elements if there is a b */              \
  X(Gather, "gather")            /* the same, with b a vector */                                  \
  X(Store, "store")              /* c, addressed as a load is */                                  \
  X(Copy, "copy")                /* imm bytes to a from b */                                      \
  X(Launch, "launch")            /* runs site imm, and returns from the function if that fails */ \
  X(For, "for")                  /* opens: a, a + imm, ... while below b, and at least once */    \
  X(Loop, "loop")                /* opens: repeats, attending to interrupts */                    \
  X(BreakUnless, "break_unless") /* leaves the Loop that it is directly in */                     \
  X(If, "if")                    /* opens */                                                      \
  X(Rarely, "rarely")            /* opens: an If that is seldom taken */                          \
  X(Switch, "switch")            /* opens: imm Branches, the last of them the default */          \
  X(Branch, "branch")            /* opens */                                                      \
  X(Close, "}")

enum class Opcode : uint8_t {
#define PRONGHORN_ROW(name, text) k##name,
  PRONGHORN_OPCODES(PRONGHORN_ROW)
#undef PRONGHORN_ROW
};

constexpr bool has_effect(Opcode opcode) { return opcode >= Opcode::kStore; }
constexpr bool opens_block(Opcode opcode) {
  return opcode >= Opcode::kFor && opcode != Opcode::kBreakUnless && opcode != Opcode::kClose;
}

// It has no padding, so a function is hashed as bytes.
struct Instruction {
  Opcode opcode = Opcode::kConstant;
  DType dtype = DType::kS64;
  uint8_t lanes = 1;  // 1 is a scalar
  Primitive primitive = Primitive::kAdd;
  std::array<Ref, 3> operands = {kNoRef, kNoRef, kNoRef};
  int64_t imm = 0;

  bool operator==(const Instruction&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Instruction& instruction) {
    return H::combine_contiguous(std::move(state), reinterpret_cast<const char*>(&instruction),
                                 sizeof instruction);
  }
};
static_assert(std::has_unique_object_representations_v<Instruction>);

inline constexpr int kMaxLanes = 128;

// The step of the source map, and the user's line, that an instruction was made for.
struct Origin {
  uint32_t step = 0;
  uint32_t location = 0;
};

// Has the signature runtime::Entry, and holds no address.
struct Function {
  std::vector<Instruction> instructions;
  std::vector<int32_t> masks;
  // Whether its speed is worth an optimising code generator's time.
  bool is_hot = true;
  // What dumps and profilers call it.
  std::string label;
  // By instruction, or empty unless the program is being profiled.
  std::vector<Origin> origins;
};

std::string to_string(const Function& function);

}  // namespace pronghorn::loops
