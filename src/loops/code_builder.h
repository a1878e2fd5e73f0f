#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "base/target.h"
#include "loops/code.h"

namespace pronghorn::loops {

// Memory at `base`, plus `index` elements if there is one, plus `bytes`.
struct Pointer {
  Ref base = kNoRef;
  Ref index = kNoRef;
  int64_t bytes = 0;
};

// Builds a function, folding constants, merging equal instructions and hoisting each out of the
// loops that it does not depend on, so that LLVM need do none of that.
class CodeBuilder {
 public:
  explicit CodeBuilder(const Target& target);

  const Target& target() const { return target_; }
  // Of the instructions added from now on.
  Origin& origin() { return origin_; }

  const Instruction& operator[](Ref ref) const { return instructions_[ref]; }
  int lanes(Ref ref) const { return instructions_[ref].lanes; }
  DType dtype(Ref ref) const { return instructions_[ref].dtype; }
  // How many blocks enclose the instruction.
  int depth(Ref ref) const { return depths_[ref]; }
  std::optional<Scalar> constant_value(Ref ref) const;
  size_t size() const { return instructions_.size(); }

  Ref constant(Scalar value, int lanes = 1);
  Ref integer(int64_t value, DType dtype = DType::kS64);
  Ref lane_numbers(DType dtype, int lanes);
  // Scalar operands are spread to the width of the others.
  Ref apply(Primitive op, Ref a, Ref b = kNoRef, Ref c = kNoRef);
  Ref cast(Primitive op, Ref a, DType to);
  Ref library(Primitive op, Ref a, Ref b);
  Ref spread(Ref a, int width);
  // Lane i of the result is lane pick(i) of a followed by b, which is absent or as wide as a.
  Ref shuffle(Ref a, Ref b, int width, absl::FunctionRef<int(int)> pick);
  Ref extract(Ref a, int lane);
  Ref any(Ref a);

  Ref range_begin() { return pure({.opcode = Opcode::kBegin}); }
  Ref range_end() { return pure({.opcode = Opcode::kEnd}); }
  Ref slot(int64_t number) { return pure({.opcode = Opcode::kSlot, .imm = number}); }
  Ref stack(int64_t bytes);
  Ref offset(Ref base, Ref index, int64_t scale);

  // Of memory that does not change before the next fence. A vector index gathers.
  Ref load(Pointer from, DType dtype, int width);
  // Of memory that may have changed.
  Ref reload(Pointer from, DType dtype, int width);
  void store(Pointer to, Ref value);
  // An instruction that has an effect and opens no block.
  void perform(Opcode opcode, Ref a = kNoRef, Ref b = kNoRef, int64_t imm = 0);

  // Nothing that follows is merged with, or hoisted past, what came before.
  void fence();
  // Opens a block, and returns its instruction, which for a For is the counter.
  Ref open(Opcode opcode, Ref a = kNoRef, Ref b = kNoRef, int64_t imm = 0);
  void close();

  // Drops unused instructions.
  Function finish() &&;

 private:
  struct Block {
    Ref opener = kNoRef;
    std::vector<Ref> body;
    bool hoists = false;  // whether invariant instructions may leave it
    bool is_open = true;
  };

  Ref pure(const Instruction& instruction);
  Ref place(const Instruction& instruction, size_t depth);
  Ref in_order(const Instruction& instruction) { return place(instruction, open_.size() - 1); }
  Ref operation(Opcode opcode, Primitive op, DType dtype, std::array<Ref, 3> operands);
  void flatten(const Block& block, std::vector<Ref>& order) const;

  const Target& target_;
  Origin origin_;
  std::vector<Instruction> instructions_;
  std::vector<Origin> origins_;
  std::vector<uint16_t> depths_;
  std::vector<uint32_t> block_of_;
  std::vector<Block> blocks_;
  std::vector<uint32_t> open_;
  HashMap<Ref, uint32_t> opened_by_;
  HashMap<Instruction, Ref> known_;
  HashMap<std::vector<int32_t>, int64_t> known_masks_;
  std::vector<int32_t> masks_;
};

}  // namespace pronghorn::loops
