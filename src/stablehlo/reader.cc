#include "stablehlo/reader.h"

#include "stablehlo/bytecode/parser.h"
#include "stablehlo/import/entry.h"
#include "stablehlo/text/parser.h"

namespace pronghorn::stablehlo {

graph::Module read_module(std::string_view bytes, DeviceCounts devices) {
  const Program program = is_bytecode(bytes) ? parse_bytecode(bytes) : parse_text(bytes);
  // jaxlib, which sends only bytecode, aborts if a plugin accepts such a program.
  if (is_bytecode(bytes) && returns_quantized(program)) {
    fail(Code::kUnimplemented,
         "a program in bytecode cannot return a quantized array; bitcast_convert it to integers");
  }
  return import_program(program, devices);
}

}  // namespace pronghorn::stablehlo
