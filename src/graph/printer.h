#pragma once

#include <string>

#include "graph/graph.h"

namespace pronghorn::graph {

// One node per line, followed by each region that the function uses, once.
std::string to_string(const Function& function);

// As in `sort`. A foreign call has its target's name.
std::string routine_name(const runtime::RoutineSpec& spec);

}  // namespace pronghorn::graph
