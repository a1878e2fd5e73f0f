// Whatever the readers accept, through every later stage.

#include "compiler/executable.h"
#include "devices.h"
#include "mutate_text.h"
#include "outcome.h"
#include "stablehlo/bytecode/parser.h"
#include "stablehlo/text/parser.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pronghorn;
  return accept_or_refuse(data, size, [](std::string_view bytes) {
    const auto parse =
        stablehlo::is_bytecode(bytes) ? stablehlo::parse_bytecode : stablehlo::parse_text;
    Executable::compile(bytes, {.devices = declared_devices(parse(bytes)),
                                .free_parameters = {true},
                                .free_results = {true}});
  });
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  return pronghorn::mutate_text(data, size, most, seed);
}
