#pragma once

#include <span>
#include <string_view>

#include "stablehlo/text/operation_reader.h"

// The forms in which MLIR prints operations by default, each with a syntax of its own.
namespace pronghorn::stablehlo::text {

// Reads an operation from its name on.
void read_short_form(OperationReader& reader, Draft& draft);

// Reads what follows an operation's name.
struct Form {
  std::string_view op;
  void (*read)(OperationReader&, Draft&);
};

// Of modules, functions and the other operations that hold regions.
std::span<const Form> region_forms();

}  // namespace pronghorn::stablehlo::text
