#include "loops/code_builder.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace pronghorn::loops {

CodeBuilder::CodeBuilder(const Target& target) : target_(target), blocks_(1), open_{0} {}

std::optional<Scalar> CodeBuilder::constant_value(Ref ref) const {
  const Instruction& instruction = instructions_[ref];
  if (instruction.opcode != Opcode::kConstant) return std::nullopt;
  return Scalar{instruction.dtype, static_cast<uint64_t>(instruction.imm)};
}

Ref CodeBuilder::place(const Instruction& instruction, size_t depth) {
  const auto ref = static_cast<Ref>(instructions_.size());
  instructions_.push_back(instruction);
  origins_.push_back(origin_);
  depths_.push_back(static_cast<uint16_t>(depth));
  block_of_.push_back(open_[depth]);
  blocks_[open_[depth]].body.push_back(ref);
  return ref;
}

Ref CodeBuilder::pure(const Instruction& instruction) {
  const auto [entry, is_new] = known_.try_emplace(instruction, kNoRef);
  if (!is_new && blocks_[block_of_[entry->second]].is_open) return entry->second;
  size_t needed = 0;
  for (Ref operand : instruction.operands) {
    if (operand != kNoRef) needed = std::max<size_t>(needed, depths_[operand]);
  }
  size_t depth = open_.size() - 1;
  while (depth > needed && blocks_[open_[depth]].hoists) --depth;
  return entry->second = place(instruction, depth);
}

Ref CodeBuilder::constant(Scalar value, int lanes) {
  return pure({.opcode = Opcode::kConstant,
               .dtype = value.dtype,
               .lanes = static_cast<uint8_t>(lanes),
               .imm = static_cast<int64_t>(value.bits)});
}

Ref CodeBuilder::integer(int64_t value, DType dtype) {
  return constant(Scalar::of_int(dtype, value));
}

Ref CodeBuilder::lane_numbers(DType dtype, int lanes) {
  return pure({Opcode::kLaneNumbers, dtype, static_cast<uint8_t>(lanes)});
}

Ref CodeBuilder::operation(Opcode opcode, Primitive op, DType dtype, std::array<Ref, 3> operands) {
  const std::span used(operands.data(), info(op).arity);
  int width = 1;
  absl::InlinedVector<Scalar, 3> constants;
  for (Ref operand : used) {
    width = std::max(width, lanes(operand));
    if (const auto value = constant_value(operand)) constants.push_back(*value);
  }
  if (opcode == Opcode::kPrimitive && constants.size() == used.size()) {
    if (const auto folded = fold(op, dtype, constants)) return constant(*folded, width);
  }
  if (op == Primitive::kSelect) {
    if (const auto holds = constant_value(used[0])) return spread(used[holds->bits ? 1 : 2], width);
  } else if (used.size() == 2) {
    if (info(op).commutative && constant_value(used[0])) std::swap(used[0], used[1]);
    const auto right = constant_value(used[1]);
    if (right && right == right_identity(op, dtype)) return spread(used[0], width);
  }
  for (Ref& operand : used) operand = spread(operand, width);
  return pure({opcode, dtype, static_cast<uint8_t>(width), op, operands});
}

Ref CodeBuilder::apply(Primitive op, Ref a, Ref b, Ref c) {
  const DType result = result_dtype(op, dtype(op == Primitive::kSelect ? b : a));
  return operation(Opcode::kPrimitive, op, result, {a, b, c});
}

Ref CodeBuilder::cast(Primitive op, Ref a, DType to) {
  return dtype(a) == to ? a : operation(Opcode::kPrimitive, op, to, {a, kNoRef, kNoRef});
}

Ref CodeBuilder::library(Primitive op, Ref a, Ref b) {
  return operation(Opcode::kLibrary, op, dtype(a), {a, b, kNoRef});
}

Ref CodeBuilder::spread(Ref a, int width) {
  if (lanes(a) == width) return a;
  PRONGHORN_CHECK(lanes(a) == 1);
  if (const auto value = constant_value(a)) return constant(*value, width);
  return pure({.opcode = Opcode::kSplat,
               .dtype = dtype(a),
               .lanes = static_cast<uint8_t>(width),
               .operands = {a, kNoRef, kNoRef}});
}

Ref CodeBuilder::shuffle(Ref a, Ref b, int width, absl::FunctionRef<int(int)> pick) {
  PRONGHORN_CHECK(width <= kMaxLanes);
  if (width == 1) return pick(0) < lanes(a) ? extract(a, pick(0)) : extract(b, pick(0) - lanes(a));
  if (lanes(a) == 1 && b == kNoRef) return spread(a, width);
  std::vector<int32_t> mask(width);
  for (int lane = 0; lane < width; ++lane) mask[lane] = pick(lane);
  if (std::ranges::equal(mask, std::views::iota(0, lanes(a)))) return a;
  const auto [entry, is_new] = known_masks_.try_emplace(mask, masks_.size());
  if (is_new) masks_.insert(masks_.end(), mask.begin(), mask.end());
  return pure({.opcode = Opcode::kShuffle,
               .dtype = dtype(a),
               .lanes = static_cast<uint8_t>(width),
               .operands = {a, b, kNoRef},
               .imm = entry->second});
}

Ref CodeBuilder::extract(Ref a, int lane) {
  if (lanes(a) == 1) return a;
  if (const auto value = constant_value(a)) return constant(*value);
  if (instructions_[a].opcode == Opcode::kSplat) return instructions_[a].operands[0];
  return pure({.opcode = Opcode::kExtract,
               .dtype = dtype(a),
               .operands = {a, kNoRef, kNoRef},
               .imm = lane});
}

Ref CodeBuilder::any(Ref a) {
  if (lanes(a) == 1) return a;
  return pure({.opcode = Opcode::kAny, .dtype = DType::kBool, .operands = {a, kNoRef, kNoRef}});
}

Ref CodeBuilder::stack(int64_t bytes) { return place({.opcode = Opcode::kStack, .imm = bytes}, 0); }

Ref CodeBuilder::offset(Ref base, Ref index, int64_t scale) {
  return pure({.opcode = Opcode::kOffset, .operands = {base, index, kNoRef}, .imm = scale});
}

Ref CodeBuilder::load(Pointer from, DType dtype, int width) {
  const bool gathers = from.index != kNoRef && lanes(from.index) > 1;
  return pure({.opcode = gathers ? Opcode::kGather : Opcode::kLoad,
               .dtype = dtype,
               .lanes = static_cast<uint8_t>(width),
               .operands = {from.base, from.index, kNoRef},
               .imm = from.bytes});
}

Ref CodeBuilder::reload(Pointer from, DType dtype, int width) {
  return in_order({.opcode = Opcode::kLoad,
                   .dtype = dtype,
                   .lanes = static_cast<uint8_t>(width),
                   .operands = {from.base, from.index, kNoRef},
                   .imm = from.bytes});
}

void CodeBuilder::store(Pointer to, Ref value) {
  in_order({.opcode = Opcode::kStore,
            .dtype = dtype(value),
            .lanes = static_cast<uint8_t>(lanes(value)),
            .operands = {to.base, to.index, value},
            .imm = to.bytes});
}

void CodeBuilder::perform(Opcode opcode, Ref a, Ref b, int64_t imm) {
  in_order({.opcode = opcode, .operands = {a, b, kNoRef}, .imm = imm});
}

void CodeBuilder::fence() { known_.clear(); }

Ref CodeBuilder::open(Opcode opcode, Ref a, Ref b, int64_t imm) {
  const auto block = static_cast<uint32_t>(blocks_.size());
  blocks_.push_back({.hoists = opcode == Opcode::kFor});
  open_.push_back(block);
  // The opener counts as inside its block, and joins the outer one on closing: after whatever has
  // been hoisted out meanwhile.
  const Ref opener = in_order({.opcode = opcode, .operands = {a, b, kNoRef}, .imm = imm});
  blocks_[block].body.clear();
  blocks_[block].opener = opener;
  opened_by_[opener] = block;
  return opener;
}

void CodeBuilder::close() {
  in_order({.opcode = Opcode::kClose});
  Block& block = blocks_[open_.back()];
  block.is_open = false;
  open_.pop_back();
  blocks_[open_.back()].body.push_back(block.opener);
}

void CodeBuilder::flatten(const Block& block, std::vector<Ref>& order) const {
  for (Ref ref : block.body) {
    order.push_back(ref);
    if (opens_block(instructions_[ref].opcode)) flatten(blocks_[opened_by_.at(ref)], order);
  }
}

Function CodeBuilder::finish() && {
  PRONGHORN_CHECK(open_.size() == 1);
  std::vector<bool> live(instructions_.size());
  for (size_t ref = instructions_.size(); ref-- > 0;) {
    if (!live[ref] && !has_effect(instructions_[ref].opcode)) continue;
    live[ref] = true;
    for (Ref operand : instructions_[ref].operands) {
      if (operand != kNoRef) live[operand] = true;
    }
  }
  std::vector<Ref> order;
  flatten(blocks_[0], order);
  Function function{.masks = std::move(masks_)};
  std::vector<Ref> renamed(instructions_.size());
  for (Ref ref : order) {
    if (!live[ref]) continue;
    renamed[ref] = static_cast<Ref>(function.instructions.size());
    function.origins.push_back(origins_[ref]);
    for (Ref& operand : function.instructions.emplace_back(instructions_[ref]).operands) {
      if (operand != kNoRef) operand = renamed[operand];
    }
  }
  return function;
}

}  // namespace pronghorn::loops
