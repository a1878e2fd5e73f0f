// Whatever the readers accept, through every later stage.

#include "compiler/executable.h"
#include "outcome.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return pronghorn::accept_or_refuse(
      data, size, [](std::string_view program) { pronghorn::Executable::compile(program); });
}
