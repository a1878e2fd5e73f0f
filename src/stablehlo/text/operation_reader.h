#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "stablehlo/syntax.h"
#include "stablehlo/text/locations.h"
#include "stablehlo/text/term_reader.h"

namespace pronghorn::stablehlo::text {

// An operation that is being read, whose results have no numbers yet.
struct Draft {
  Operation op;
  Types results;
};

// A block's argument.
struct Argument {
  std::string_view name;
  const Type* type = nullptr;
};
using Arguments = std::vector<Argument>;

// Reads operations and regions, and knows the names of the values in scope.
class OperationReader {
 public:
  OperationReader(Scanner& scanner, Program& program)
      : scanner(scanner), terms(scanner, program), locations(scanner), program_(program) {}

  void operation(Block& block);

  // The parts, for the short forms.

  // What follows the name in the generic form.
  void generic_form(Draft& draft);
  ValueId operand();
  // In parentheses.
  void operand_group(Operation& op);
  void optional_attributes(Operation& op);
  // `%name: type`, and its attributes if there is a place for them.
  Argument argument(Dictionary* attributes = nullptr);
  // In parentheses.
  Arguments argument_group();
  // In braces. It may declare its own arguments.
  Block region(const Arguments& arguments = {});
  // `: (operand types) -> result types`
  void function_type(Draft& draft);

  const Type& type_of(ValueId value) const { return *program_.value_types[value]; }
  ValueRange new_values(std::span<const Type* const> types);
  // Throws, at `position`, unless the operands have these types.
  void check_operands(const Operation& op, std::span<const Type* const> types, size_t position);

  Scanner& scanner;
  TermReader terms;
  Locations locations;

 private:
  struct Binding {
    ValueRange values;
    int depth = 0;  // of its region; 0 if the name is not defined
  };
  struct ResultName {
    std::string_view name;
    int64_t count = 1;
  };

  std::vector<ResultName> result_names();
  void name_results(std::span<const ResultName> names, ValueRange results);
  void define(std::string_view name, ValueRange values);

  Program& program_;
  HashMap<std::string_view, Binding> values_;
  // What each definition replaced, to be put back when its region ends.
  std::vector<std::pair<std::string_view, Binding>> hidden_;
  int depth_ = 1;
};

// The name that the syntax tree has for an operation.
std::string_view canonical_name(std::string_view name);

}  // namespace pronghorn::stablehlo::text
