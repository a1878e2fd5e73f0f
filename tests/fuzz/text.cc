// StableHLO text, through the importer and the verifier.

#include "devices.h"
#include "mutate_text.h"
#include "outcome.h"
#include "stablehlo/import/entry.h"
#include "stablehlo/text/parser.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pronghorn;
  return accept_or_refuse(data, size, [](std::string_view text) {
    const stablehlo::Program program = stablehlo::parse_text(text);
    import_program(program, declared_devices(program));
  });
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  return pronghorn::mutate_text(data, size, most, seed);
}
