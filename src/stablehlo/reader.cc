#include "stablehlo/reader.h"

#include "stablehlo/bytecode/parser.h"
#include "stablehlo/import/entry.h"

namespace pronghorn::stablehlo {

graph::Module read_module(std::string_view bytes) { return import_program(parse_bytecode(bytes)); }

}  // namespace pronghorn::stablehlo
