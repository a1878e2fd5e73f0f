#include "loops/code.h"

#include <fmt/format.h>

#include <span>

namespace pronghorn::loops {

std::string to_string(const Function& function) {
  static constexpr std::array kNames = {
#define PRONGHORN_ROW(name, text) text,
      PRONGHORN_OPCODES(PRONGHORN_ROW)
#undef PRONGHORN_ROW
  };
  std::string text;
  size_t depth = 1;
  for (Ref ref = 0; ref < function.instructions.size(); ++ref) {
    const Instruction& i = function.instructions[ref];
    if (i.opcode == Opcode::kClose) --depth;
    text.append(2 * depth, ' ');
    if (!has_effect(i.opcode) || i.opcode == Opcode::kFor) {
      text += fmt::format("%{}: {}{} = ", ref, name(i.dtype),
                          i.lanes > 1 ? fmt::format("x{}", i.lanes) : "");
    }
    text += kNames[static_cast<size_t>(i.opcode)];
    if (i.opcode == Opcode::kLibrary) text += ' ';
    if (i.opcode == Opcode::kPrimitive || i.opcode == Opcode::kLibrary)
      text += info(i.primitive).name;
    for (Ref operand : i.operands) text += operand == kNoRef ? "" : fmt::format(" %{}", operand);
    if (i.opcode == Opcode::kConstant) {
      text += " " + to_string(Scalar{i.dtype, static_cast<uint64_t>(i.imm)});
    } else if (i.opcode == Opcode::kShuffle) {
      text +=
          fmt::format(" [{}]", fmt::join(std::span(function.masks).subspan(i.imm, i.lanes), ","));
    } else if (i.imm != 0) {
      text += fmt::format(" {}", i.imm);
    }
    text += opens_block(i.opcode) ? " {\n" : "\n";
    if (opens_block(i.opcode)) ++depth;
  }
  return text;
}

}  // namespace pronghorn::loops
