// StableHLO text, through the importer and the verifier.

#include "outcome.h"
#include "stablehlo/import/entry.h"
#include "stablehlo/text/parser.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pronghorn::stablehlo;
  return pronghorn::accept_or_refuse(
      data, size, [](std::string_view text) { import_program(parse_text(text)); });
}
