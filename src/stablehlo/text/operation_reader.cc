#include "stablehlo/text/operation_reader.h"

#include <utility>

#include "stablehlo/text/dialect_attributes.h"
#include "stablehlo/text/short_forms.h"

namespace pronghorn::stablehlo::text {

std::string_view canonical_name(std::string_view name) {
  if (name == "module") return "builtin.module";
  if (name == "func.func" || name == "func") return "stablehlo.func";
  if (name == "func.call" || name == "call") return "stablehlo.call";
  if (name == "func.return" || name == "return") return "stablehlo.return";
  if (name == "arith.constant" || name == "chlo.constant" || name == "sdy.constant") {
    return "stablehlo.constant";
  }
  return name;
}

void OperationReader::operation(Block& block) {
  const size_t start = scanner.position();
  Draft draft = {{.location = locations.start_operation()}};
  const std::vector<ResultName> names = result_names();
  if (scanner.peek() == '"') {
    draft.op.name = canonical_name(scanner.quoted());
    generic_form(draft);
  } else {
    read_short_form(*this, draft);
  }
  locations.end_operation(draft.op.location);

  const size_t end = scanner.position();
  scanner.seek(start);  // for the place of an error
  complete_attributes(terms, draft.op);
  draft.op.results = new_values(draft.results);
  name_results(names, draft.op.results);
  scanner.seek(end);
  block.operations.push_back(std::move(draft.op));
}

std::vector<OperationReader::ResultName> OperationReader::result_names() {
  std::vector<ResultName> names;
  if (scanner.peek() != '%') return names;
  do {
    const std::string_view name = scanner.name('%');
    names.push_back({name, scanner.accept(":") ? scanner.integer() : 1});
  } while (scanner.accept(","));
  scanner.expect("=");
  return names;
}

void OperationReader::generic_form(Draft& draft) {
  Operation& op = draft.op;
  operand_group(op);
  if (scanner.peek() == '[') {
    fail(Code::kUnimplemented, "branches between blocks are not supported");
  }
  if (scanner.accept("<")) {
    terms.dictionary(op.attributes);
    scanner.expect(">");
  }
  if (scanner.peek() == '(') scanner.list("(", ")", [&] { op.regions.push_back(region()); });
  optional_attributes(op);
  function_type(draft);
}

void OperationReader::name_results(std::span<const ResultName> names, ValueRange results) {
  uint32_t named = 0;
  for (const auto& [name, count] : names) {
    require(count > 0 && count <= results.count - named,
            "this operation has {} results, but names more", results.count);
    define(name, {results.first + named, static_cast<uint32_t>(count)});
    named += count;
  }
  require(names.empty() || named == results.count, "this operation has {} results, but names {}",
          results.count, named);
}

void OperationReader::define(std::string_view name, ValueRange values) {
  Binding& binding = values_[name];
  require(binding.depth != depth_, "%{} is already defined", name);
  hidden_.emplace_back(name, std::exchange(binding, {values, depth_}));
}

ValueRange OperationReader::new_values(std::span<const Type* const> types) {
  const ValueRange values = program_.next_values(types.size());
  program_.value_types.insert(program_.value_types.end(), types.begin(), types.end());
  return values;
}

ValueId OperationReader::operand() {
  const size_t start = scanner.position();
  const std::string_view name = scanner.name('%');
  const int64_t index = scanner.accept("#") ? scanner.integer() : 0;
  const Binding binding = values_[name];
  if (index >= 0 && index < binding.values.count) return binding.values.first + index;
  scanner.seek(start);
  require(binding.depth != 0, "%{} is not defined", name);
  fail(Code::kInvalidArgument, "%{} has no result {}", name, index);
}

void OperationReader::operand_group(Operation& op) {
  scanner.list("(", ")", [&] { op.operands.push_back(operand()); });
}

void OperationReader::optional_attributes(Operation& op) {
  if (scanner.peek() == '{') terms.dictionary(op.attributes);
}

Argument OperationReader::argument(Dictionary* attributes) {
  const std::string_view name = scanner.name('%');
  scanner.expect(":");
  const Type& type = terms.type();
  if (attributes != nullptr && scanner.peek() == '{') terms.dictionary(*attributes);
  locations.skip();
  return {name, &type};
}

Arguments OperationReader::argument_group() {
  Arguments arguments;
  scanner.list("(", ")", [&] { arguments.push_back(argument()); });
  return arguments;
}

Block OperationReader::region(const Arguments& arguments) {
  const Scanner::Nesting nesting(scanner);
  scanner.expect("{");
  Arguments own;
  if (scanner.peek() == '^') {
    scanner.name('^');
    if (arguments.empty() && scanner.peek() == '(') own = argument_group();
    scanner.expect(":");
  }
  ++depth_;
  const size_t outer_count = hidden_.size();
  Block block = {.arguments = new_values({})};
  for (const auto& [name, type] : own.empty() ? arguments : own) {
    define(name, new_values({&type, 1}));
    ++block.arguments.count;
  }
  while (!scanner.accept("}")) {
    if (scanner.peek() == '^') fail(Code::kUnimplemented, "a region must be a single block");
    if (scanner.done()) scanner.expected("'}'");
    operation(block);
  }
  for (; hidden_.size() > outer_count; hidden_.pop_back()) {
    values_[hidden_.back().first] = hidden_.back().second;
  }
  --depth_;
  return block;
}

void OperationReader::function_type(Draft& draft) {
  scanner.expect(":");
  const size_t start = scanner.position();
  const Types operands = scanner.peek() == '(' ? terms.type_group() : terms.types();
  check_operands(draft.op, operands, start);
  scanner.expect("->");
  draft.results = terms.type_group();
}

void OperationReader::check_operands(const Operation& op, std::span<const Type* const> types,
                                     size_t position) {
  const size_t end = scanner.position();
  scanner.seek(position);
  require(types.size() == op.operands.size(), "{} has {} operands, but {} types for them", op.name,
          op.operands.size(), types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    const Type& actual = type_of(op.operands[i]);
    if (actual == *types[i]) continue;
    fail(Code::kInvalidArgument, "operand {} of {} is {}, but is declared as {}", i, op.name,
         to_string(actual), to_string(*types[i]));
  }
  scanner.seek(end);
}

}  // namespace pronghorn::stablehlo::text
