#include "stablehlo/text/parser.h"

#include "stablehlo/text/operation_reader.h"

namespace pronghorn::stablehlo {
namespace text {
namespace {

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  require(!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF"),
          "the program is text in UTF-16; save it as UTF-8");
  return text.substr(text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0);
}

// Operations, among definitions of aliases and resources.
Block read_top_level(OperationReader& reader) {
  Scanner& scanner = reader.scanner;
  if (scanner.peek_word() == "HloModule") {
    fail(Code::kUnimplemented, "the program is XLA's HLO, and Pronghorn reads StableHLO");
  }
  Block top;
  while (!scanner.done()) {
    if (const char sigil = scanner.peek(); sigil == '#' || sigil == '!') {
      const std::string_view name = scanner.name(sigil);
      scanner.expect("=");
      if (sigil == '!') {
        reader.terms.define_type_alias(name);
      } else if (!reader.locations.define_alias(name)) {
        reader.terms.define_attribute_alias(name);
      }
    } else if (sigil == '{') {
      reader.terms.file_metadata();
    } else {
      reader.operation(top);
    }
  }
  if (top.operations.empty()) scanner.expected("a module or a function");
  return top;
}

// Functions that stand alone are in an implied module.
Operation as_module(Block top) {
  Operation& first = top.operations.front();
  if (top.operations.size() == 1 && first.name == "builtin.module" && first.regions.size() == 1) {
    return std::move(first);
  }
  Operation module = {.name = "builtin.module"};
  module.regions.push_back(std::move(top));
  return module;
}

}  // namespace
}  // namespace text

Program parse_text(std::string_view text) {
  text = text::without_byte_order_mark(text);
  text::Scanner scanner(text);
  Program program;
  try {
    text::OperationReader reader(scanner, program);
    program.module = text::as_module(text::read_top_level(reader));
    reader.terms.resolve_resources();
    reader.locations.resolve(text, program);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", text::LineCounter(text).place(scanner.position()), error.what());
  }
  return program;
}

}  // namespace pronghorn::stablehlo
