#pragma once

#include <string_view>

#include "stablehlo/text/term_reader.h"

// The attributes of StableHLO and CHLO, in the form that the bytecode gives them.
namespace pronghorn::stablehlo::text {

// Reads the `<...>` after `#name`. One that no lowering reads is skipped.
const Attribute& read_dialect_attribute(TermReader& terms, std::string_view name);

// Whether an attribute of this name is an enumerator.
bool is_enumeration(std::string_view name);
const Attribute& read_enumerator(TermReader& terms, std::string_view enumeration);

// Adds the fields that `[b, 0, f]x[0, i, o]->[b, 0, f]` stands for.
void read_convolution_axes(TermReader& terms, Dictionary& fields);

// Lifts the fields of structures into the operation's attributes, and adds those left to default.
void complete_attributes(TermReader& terms, Operation& op);

}  // namespace pronghorn::stablehlo::text
