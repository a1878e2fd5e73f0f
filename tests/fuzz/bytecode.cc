// MLIR bytecode, through the importer and the verifier.

#include "devices.h"
#include "outcome.h"
#include "stablehlo/bytecode/parser.h"
#include "stablehlo/import/entry.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pronghorn;
  return accept_or_refuse(data, size, [](std::string_view bytes) {
    const stablehlo::Program program = stablehlo::parse_bytecode(bytes);
    import_program(program, declared_devices(program));
  });
}
