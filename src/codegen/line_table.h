#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/machine_code.h"
#include "loops/code.h"
#include "runtime/source_map.h"

namespace llvm {
class DISubprogram;
class Function;
class IRBuilderBase;
}  // namespace llvm

// Follows instructions through LLVM with its debug information, which does not change the code. A
// "line" is an instruction's position in the loop IR, so programs can still share a function.
namespace pronghorn::codegen {

// Does nothing for a function that has no origins.
class LineMarker {
 public:
  LineMarker(const loops::Function& source, llvm::Function& function);

  // What `builder` makes from now on belongs to this instruction.
  void mark(llvm::IRBuilderBase& builder, loops::Ref instruction) const;

 private:
  llvm::DISubprogram* scope_ = nullptr;
};

// Where each function's machine code came from. Empty if the functions have no origins.
std::vector<std::vector<runtime::SourceMap::Stretch>> find_stretches(
    std::span<const loops::Function> functions, std::span<const MachineCode> code);

}  // namespace pronghorn::codegen
