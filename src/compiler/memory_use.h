#pragma once

#include <cstdint>
#include <string>

#include "base/signature.h"
#include "runtime/program.h"

// See Executable, whose methods of the same names these are.
namespace pronghorn {

int64_t working_bytes(const Signature& signature, const runtime::CallTable& table);

std::string largest_values(const runtime::SourceMap& sources);

}  // namespace pronghorn
