#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/container.h"

namespace pronghorn::stablehlo::bytecode {

// What the bytecode leaves unsaid about an op: its own attributes are stored without their names.
struct OpSchema {
  std::string name;  // unversioned
  std::vector<std::string_view> properties;
  bool properties_are_optional = false;
};

OpSchema schema_of(const OpName& op);

}  // namespace pronghorn::stablehlo::bytecode
