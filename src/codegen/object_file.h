#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/target.h"
#include "loops/code.h"

namespace llvm {
class Module;
}

namespace pronghorn::codegen {

struct Definition {
  std::string symbol;
  const loops::Function* function;
};

// A relocatable object that defines these functions, which must be all hot or all cold.
// `extend`, if given, may add to their module first.
std::string compile_object(std::span<const Definition> definitions, const Target& target,
                           const std::function<void(llvm::Module&)>& extend = nullptr);

}  // namespace pronghorn::codegen
