// MLIR bytecode, through the importer and the verifier.

#include "outcome.h"
#include "stablehlo/bytecode/parser.h"
#include "stablehlo/import/entry.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pronghorn::stablehlo;
  return pronghorn::accept_or_refuse(
      data, size, [](std::string_view bytes) { import_program(parse_bytecode(bytes)); });
}
