#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/target.h"
#include "codegen/loaded_object.h"
#include "loops/code.h"

namespace pronghorn::codegen {

// One compiled function. Its symbol is a hash of its loop IR.
struct MachineCode {
  std::string symbol;
  std::shared_ptr<const LoadedObject> object;
};

// Compiles, on all cores, those functions that this process has not compiled lately.
std::vector<MachineCode> generate(std::span<const loops::Function> functions, const Target& target);

}  // namespace pronghorn::codegen
