// The short forms of operations that hold regions.

#include <array>

#include "stablehlo/text/shardings.h"
#include "stablehlo/text/short_forms.h"

namespace pronghorn::stablehlo::text {
namespace {

// Before a region, attributes need a keyword to tell them from it.
void read_announced_attributes(OperationReader& reader, Operation& op) {
  if (reader.scanner.accept_word("attributes")) reader.terms.dictionary(op.attributes);
}

void read_module(OperationReader& reader, Draft& draft) {
  if (reader.scanner.peek() == '@') {
    draft.op.attributes.add("sym_name", reader.terms.make(reader.terms.symbol()));
  }
  read_announced_attributes(reader, draft.op);
  draft.op.regions.push_back(reader.region());
}

// Returns the types of the results. A declaration's parameters need no names.
Types read_signature(OperationReader& reader, Operation& op, Arguments& parameters) {
  Scanner& scanner = reader.scanner;
  TermReader& terms = reader.terms;
  const auto annotated_type = [&](Dictionary& attributes) {
    const Type* type = &terms.type();
    if (scanner.peek() == '{') terms.dictionary(attributes);
    return type;
  };
  const auto ports = [&](std::string_view name, absl::FunctionRef<void(Dictionary&)> read) {
    op.attributes.add(name, terms.list("(", ")", [&]() -> auto& {
      Dictionary attributes;
      read(attributes);
      return terms.make(std::move(attributes));
    }));
  };
  ports("arg_attrs", [&](Dictionary& attributes) {
    parameters.push_back(scanner.peek() == '%' ? reader.argument(&attributes)
                                               : Argument{.type = annotated_type(attributes)});
  });
  if (!scanner.accept("->")) return {};
  if (scanner.peek() != '(') return {&terms.type()};
  Types results;
  ports("res_attrs",
        [&](Dictionary& attributes) { results.push_back(annotated_type(attributes)); });
  return results;
}

void read_function(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  Operation& op = draft.op;
  const size_t start = scanner.position();
  if (scanner.peek() != '@') op.attributes.add("sym_visibility", reader.terms.make(scanner.word()));
  op.attributes.add("sym_name", reader.terms.make(reader.terms.symbol()));
  Arguments parameters;
  const Types results = read_signature(reader, op, parameters);
  read_announced_attributes(reader, op);
  if (scanner.peek() != '{') return;
  const Block& body = op.regions.emplace_back(reader.region(parameters));
  if (!body.operations.empty() && body.operations.back().name == "stablehlo.return") {
    reader.check_operands(body.operations.back(), results, start);
  }
}

void read_while(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  Operation& op = draft.op;
  Arguments state;
  scanner.list("(", ")", [&] {
    state.push_back({scanner.name('%')});
    scanner.expect("=");
    op.operands.push_back(reader.operand());
  });
  if (!state.empty()) {
    scanner.expect(":");
    const size_t start = scanner.position();
    draft.results = reader.terms.types();
    reader.check_operands(op, draft.results, start);
  }
  for (size_t i = 0; i < state.size(); ++i) state[i].type = draft.results[i];
  read_announced_attributes(reader, op);
  for (std::string_view keyword : {"cond", "do"}) {
    scanner.expect_word(keyword);
    op.regions.push_back(reader.region(state));
  }
}

// The region that `applies NAME` stands for.
Block binary_region(OperationReader& reader, std::string_view name, const Type& scalar) {
  const Types pair = {&scalar, &scalar};
  Block block = {.arguments = reader.new_values(pair)};
  const ValueRange result = reader.new_values({pair.data(), 1});
  block.operations.push_back({.name = name,
                              .operands = {block.arguments.first, block.arguments.first + 1},
                              .results = result});
  block.operations.push_back({.name = "stablehlo.return", .operands = {result.first}});
  return block;
}

// Each input is written beside its initial value, and each accumulator beside its element.
void read_reduce(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  Operation& op = draft.op;
  std::vector<ValueId> initial_values;
  do {
    scanner.expect("(");
    op.operands.push_back(reader.operand());
    scanner.expect_word("init");
    scanner.expect(":");
    initial_values.push_back(reader.operand());
    scanner.expect(")");
  } while (scanner.accept(","));
  op.operands.insert(op.operands.end(), initial_values.begin(), initial_values.end());

  const std::string_view applied = scanner.accept_word("applies") ? scanner.word() : "";
  scanner.expect_word("across");
  scanner.expect_key("dimensions");
  op.attributes.add("dimensions", reader.terms.untyped_attribute());
  reader.optional_attributes(op);
  reader.function_type(draft);
  if (!applied.empty()) {
    return op.regions.push_back(binary_region(reader, applied, reader.type_of(initial_values[0])));
  }

  scanner.expect_word("reducer");
  Arguments accumulators, elements;
  while (scanner.accept("(")) {
    accumulators.push_back(reader.argument());
    scanner.expect(",");
    elements.push_back(reader.argument());
    scanner.expect(")");
  }
  accumulators.insert(accumulators.end(), elements.begin(), elements.end());
  op.regions.push_back(reader.region(accumulators));
}

void read_scan(OperationReader& reader, Draft& draft) {
  Operation& op = draft.op;
  reader.operand_group(op);
  const int64_t inputs = std::ssize(op.operands);
  reader.scanner.expect_word("inits");
  reader.operand_group(op);
  TermReader& terms = reader.terms;
  op.attributes.add(
      "operandSegmentSizes",
      terms.make(Attribute::List{&terms.make_integer(inputs),
                                 &terms.make_integer(std::ssize(op.operands) - inputs)}));
  reader.scanner.expect_key("dimension");
  op.attributes.add("dimension", terms.untyped_attribute());
  read_announced_attributes(reader, op);
  op.regions.push_back(reader.region());
  reader.function_type(draft);
}

// Shardy's manual and named computations.
void read_computation(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  Operation& op = draft.op;
  if (scanner.accept("<")) {
    op.attributes.add("name", reader.terms.make(reader.terms.string()));
    scanner.expect(">");
  }
  reader.operand_group(op);
  for (std::string_view name : {"in_shardings", "out_shardings"}) {
    if (scanner.accept_key(name)) op.attributes.add(name, read_shardings(reader.terms));
  }
  if (scanner.accept_key("manual_axes")) {
    op.attributes.add("manual_axes", read_manual_axes(reader.terms));
  }
  op.regions.push_back(reader.region(reader.argument_group()));
  reader.optional_attributes(op);
  reader.function_type(draft);
}

constexpr auto kForms = std::to_array<Form>({
    {"builtin.module", read_module},
    {"chlo.scan", read_scan},
    {"sdy.manual_computation", read_computation},
    {"sdy.named_computation", read_computation},
    {"stablehlo.func", read_function},
    {"stablehlo.reduce", read_reduce},
    {"stablehlo.while", read_while},
});

}  // namespace

std::span<const Form> region_forms() { return kForms; }

}  // namespace pronghorn::stablehlo::text
