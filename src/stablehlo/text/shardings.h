#pragma once

#include <string_view>

#include "stablehlo/text/term_reader.h"

// Shardy's attributes, in the form that the bytecode gives them.
namespace pronghorn::stablehlo::text {

// Reads the `<...>` after `#name`. Null, and nothing is read, if no lowering needs it.
const Attribute* read_shardy_attribute(TermReader& terms, std::string_view name);

// Adds the fields that (2)4 stands for.
void read_sub_axis(TermReader& terms, Dictionary& axis);
// As in <["x"=2, "y"=4], device_ids=[...]>.
const Attribute& read_mesh(TermReader& terms);
// As in <@mesh, [{"x"}, {?}], replicated={"y"}>.
const Attribute& read_sharding(TermReader& terms);
// In square brackets.
const Attribute& read_shardings(TermReader& terms);
// As in {"x", "y"}.
const Attribute& read_manual_axes(TermReader& terms);

}  // namespace pronghorn::stablehlo::text
