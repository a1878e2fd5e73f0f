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

// Vectorises every nest, and turns steps into functions and the table of their calls.
Lowered lower(const Procedure& main, const Target& target);

std::string to_string(const Lowered& lowered);

}  // namespace pronghorn::schedule
