#pragma once

#include "runtime/source_map.h"
#include "schedule/plan.h"

namespace pronghorn::schedule {

// The step as its user sees it: a label, a source line, its work, and the values that it stores.
runtime::SourceMap::Step describe(const Procedure& procedure, const Step& step);

}  // namespace pronghorn::schedule
