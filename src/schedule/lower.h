#pragma once

#include <string>
#include <vector>

#include "base/target.h"
#include "loops/code.h"
#include "runtime/program.h"
#include "schedule/plan.h"

namespace pronghorn::schedule {

struct Lowered {
  std::vector<loops::Function> functions;
  runtime::CallTable table;
};

// Vectorises every nest, and turns steps into functions and the table of their calls. `sources` has
// the program's name and locations, and gains its steps.
Lowered lower(const Procedure& main, const Target& target, runtime::SourceMap sources = {});

std::string to_string(const Lowered& lowered);

}  // namespace pronghorn::schedule
