#pragma once

#include <string_view>

#include "base/target.h"
#include "loops/code.h"

namespace llvm {
class Module;
}

namespace pronghorn::codegen {

// Adds the function to the module under `symbol`.
void translate(const loops::Function& function, std::string_view symbol, const Target& target,
               llvm::Module& module);

}  // namespace pronghorn::codegen
