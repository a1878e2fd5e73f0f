#pragma once

#include <string>
#include <string_view>

#include "compiler/pipeline.h"

// A compiled program as bytes, which only the same build on the same target can read. It holds
// machine code, so whoever stores it must check that it comes back unchanged.
namespace pronghorn {

std::string save_archive(const Signature& signature, const ProgramStats& stats,
                         const runtime::CallTable& table,
                         const std::vector<codegen::MachineCode>& code);
Compiled load_archive(std::string_view bytes);

}  // namespace pronghorn
