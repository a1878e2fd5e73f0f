#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/target.h"
#include "loops/code.h"

namespace pronghorn::codegen {

// A relocatable object that holds a whole program as a standalone::Image. It defines `NAME_run` and
// `NAME_error` and nothing else, so that several can be linked together.
std::string compile_standalone(std::string_view name, std::span<loops::Function> functions,
                               std::string_view manifest, std::span<const Bytes> constants,
                               const Target& target);

}  // namespace pronghorn::codegen
