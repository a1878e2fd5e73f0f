#include "schedule/plan.h"

#include <fmt/format.h>

#include "base/overloaded.h"
#include "graph/printer.h"

namespace pronghorn::schedule {
namespace {

std::string indented(std::string_view text) {
  std::string result = "  ";
  for (const char c : text) result += c == '\n' ? "\n  " : std::string(1, c);
  return result;
}

std::string describe(const Procedure& procedure, const Block& block) {
  static constexpr std::array kBufferKinds = {"argument", "constant", "temporary"};
  std::string text;
  for (const Step& step : block) {
    std::vector<std::string> arrays;
    for (const Address& at : step.arrays) {
      const Buffer& buffer = procedure.buffers[at.buffer];
      arrays.push_back(fmt::format("{}{}{}{}", at.is_written ? "out " : "",
                                   kBufferKinds[static_cast<size_t>(buffer.kind)], at.buffer,
                                   at.bytes != 0 ? fmt::format("{:+}", at.bytes) : ""));
    }
    text += fmt::format("\nwith {}: ", fmt::join(arrays, ", "));
    text += std::visit(
        Overloaded{
            [](const RunNest& run) {
              return to_string(run.nest) +
                     (run.edges ? "\nand at its edges: " + to_string(*run.edges) : "");
            },
            [](const RunRoutine& run) {
              std::string line = graph::routine_name(run.call.spec);
              for (const ArrayType& type : run.call.operands) line += " " + to_string(type);
              return line;
            },
            [](const Repeat&) { return std::string("repeat"); },
            [](const Choose&) { return std::string("choose"); },
            [](const RunProcedure& run) {
              return fmt::format("{} tiles{}", run.tiles, indented(to_string(*run.procedure)));
            },
        },
        step.action);
    for (const Block* inner : blocks_of(step)) {
      text += fmt::format(" {{{}\n}}", indented(describe(procedure, *inner)));
    }
  }
  return text;
}

}  // namespace

absl::InlinedVector<const Block*, 2> blocks_of(const Step& step) {
  absl::InlinedVector<const Block*, 2> blocks;
  if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
    blocks = {&repeat->condition, &repeat->body};
  } else if (const auto* choose = std::get_if<Choose>(&step.action)) {
    for (const Block& branch : choose->branches) blocks.push_back(&branch);
  }
  return blocks;
}

std::string to_string(const Procedure& procedure) { return describe(procedure, procedure.body); }

}  // namespace pronghorn::schedule
