#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/signature.h"
#include "base/target.h"

namespace pronghorn {

struct StandaloneProgram {
  Signature signature;
  int64_t arena_bytes;
  std::string object_file;
};

// Throws unless the program is for one device, on row-major arrays of fixed shapes, which is all
// that can be called without a PJRT client.
void require_plain_arrays(const Signature& signature);

// Compiles for any target, to an object that defines `NAME_run` and needs only the standalone
// library. `name` is a C identifier. Throws Error, also for a program that needs more than that.
StandaloneProgram compile_ahead_of_time(std::string_view stablehlo, std::string_view name,
                                        const Target& target);

}  // namespace pronghorn
