#pragma once

#include <memory>

#include "base/target.h"
#include "graph/graph.h"
#include "schedule/plan.h"

namespace pronghorn::schedule {

struct Options {
  bool merges_nests = true;
  bool works_in_place = true;
  bool repacks = true;
};

// Fuses the module's values into nests, orders them, and gives each stored value its memory. It
// takes native types only, and products that suit the contraction routine.
std::shared_ptr<const Procedure> schedule(const graph::Module& module, const Target& target,
                                          const Options& options);

}  // namespace pronghorn::schedule
