#pragma once

#include <span>
#include <string>

#include "base/target.h"
#include "loops/code.h"

namespace pronghorn::codegen {

struct Definition {
  std::string symbol;
  const loops::Function* function;
};

// A relocatable object that defines these functions, which must be all hot or all cold.
std::string compile_object(std::span<const Definition> definitions, const Target& target);

}  // namespace pronghorn::codegen
