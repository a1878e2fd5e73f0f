#include "stablehlo/text/short_forms.h"

#include <algorithm>
#include <array>

#include "stablehlo/text/dialect_attributes.h"
#include "stablehlo/text/literals.h"
#include "stablehlo/text/shardings.h"

namespace pronghorn::stablehlo::text {
namespace {

// In `keyword = value`, the attribute that the value goes to.
struct Keyword {
  std::string_view op;
  std::string_view keyword;
  std::string_view attribute;
};

constexpr auto kKeywords = std::to_array<Keyword>({
    {"check.expect_close", "max_ulp_difference", "max_ulp_difference"},
    {"check.expect_close", "min_ulp_difference", "min_ulp_difference"},
    {"chlo.top_k", "is_stable", "is_stable"},
    {"chlo.top_k", "k", "k"},
    {"stablehlo.broadcast", "sizes", "broadcast_sizes"},
    {"stablehlo.broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"stablehlo.cholesky", "lower", "lower"},
    {"stablehlo.concatenate", "dim", "dimension"},
    {"stablehlo.convolution", "lhs_dilate", "lhs_dilation"},
    {"stablehlo.convolution", "reverse", "window_reversal"},
    {"stablehlo.convolution", "rhs_dilate", "rhs_dilation"},
    {"stablehlo.convolution", "stride", "window_strides"},
    {"stablehlo.dynamic_broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"stablehlo.dynamic_iota", "dim", "iota_dimension"},
    {"stablehlo.dynamic_slice", "sizes", "slice_sizes"},
    {"stablehlo.einsum", "config", "einsum_config"},
    {"stablehlo.fft", "length", "fft_length"},
    {"stablehlo.fft", "type", "fft_type"},
    {"stablehlo.get_dimension_size", "dim", "dimension"},
    {"stablehlo.iota", "dim", "iota_dimension"},
    {"stablehlo.pad", "high", "edge_padding_high"},
    {"stablehlo.pad", "interior", "interior_padding"},
    {"stablehlo.pad", "low", "edge_padding_low"},
    {"stablehlo.reverse", "dims", "dimensions"},
    {"stablehlo.rng", "distribution", "rng_distribution"},
    {"stablehlo.rng_bit_generator", "algorithm", "rng_algorithm"},
    {"stablehlo.set_dimension_size", "dim", "dimension"},
    {"stablehlo.transpose", "dims", "permutation"},
    {"stablehlo.unary_einsum", "config", "einsum_config"},
});

// As in e5m10.
void read_float_format(OperationReader& reader, Dictionary& attributes) {
  for (const auto& [letter, name] : {std::pair{"e", "exponent_bits"}, {"m", "mantissa_bits"}}) {
    reader.scanner.expect(letter);
    attributes.add(name, reader.terms.make_integer(reader.scanner.integer()));
  }
}

// As in [0, 1] x [1, 0].
void read_axis_pairs(OperationReader& reader, Dictionary& attributes, std::string_view lhs,
                     std::string_view rhs) {
  attributes.add(lhs, reader.terms.untyped_attribute());
  reader.scanner.expect("x");
  attributes.add(rhs, reader.terms.untyped_attribute());
}

// As in [[0, 1], [2, 2]].
const Attribute& read_padding(OperationReader& reader) {
  Attribute::List amounts;
  reader.scanner.list("[", "]", [&] {
    const auto& pair = reader.terms.untyped_attribute().as<Attribute::List>("pad");
    require(pair.size() == 2, "each axis needs a low and a high padding");
    amounts.insert(amounts.end(), pair.begin(), pair.end());
  });
  return reader.terms.make(std::move(amounts));
}

// An operand, a constant or `keyword = value`.
void read_item(OperationReader& reader, Operation& op) {
  Scanner& scanner = reader.scanner;
  TermReader& terms = reader.terms;
  Dictionary& attributes = op.attributes;
  if (scanner.peek() == '%') return op.operands.push_back(reader.operand());
  for (const auto& [name, keyword, attribute] : kKeywords) {
    if (name != op.name || !scanner.accept_key(keyword)) continue;
    return attributes.add(attribute, is_enumeration(attribute) ? read_enumerator(terms, attribute)
                                                               : terms.untyped_attribute());
  }
  if (scanner.accept_key("precision") || scanner.accept_key("algorithm")) {
    scanner.skip_group();
  } else if (scanner.accept_key("batching_dims")) {
    read_axis_pairs(reader, attributes, "lhs_batching_dimensions", "rhs_batching_dimensions");
  } else if (scanner.accept_key("contracting_dims")) {
    read_axis_pairs(reader, attributes, "lhs_contracting_dimensions", "rhs_contracting_dimensions");
  } else if (scanner.accept_key("dim_numbers")) {
    read_convolution_axes(terms, attributes);
  } else if (scanner.accept_key("pad")) {
    attributes.add("padding", read_padding(reader));
  } else if (scanner.accept_key("format")) {
    read_float_format(reader, attributes);
  } else if (scanner.accept_key("tolerance")) {
    attributes.add("tolerance", terms.make(read_scalar(scanner, DType::kF64)));
  } else if (scanner.peek_word() == "dense") {
    attributes.add("value", terms.attribute());
  } else {
    scanner.expected(fmt::format("an operand or a keyword of {}", op.name));
  }
}

void read_items(OperationReader& reader, Operation& op) {
  Scanner& scanner = reader.scanner;
  reader.optional_attributes(op);
  if (scanner.peek() == '(') {
    scanner.list("(", ")", [&] { read_item(reader, op); });
  } else if (scanner.peek() != ':' && scanner.peek() != '}' && scanner.peek_word() != "loc") {
    do {
      read_item(reader, op);
    } while (scanner.accept(","));
  }
  reader.optional_attributes(op);
}

// A function type, or types that the last operands have, the last of which is also the result's.
void read_types(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  reader.optional_attributes(draft.op);
  const size_t colon = scanner.position();
  scanner.expect(":");
  const size_t start = scanner.position();
  Types types = scanner.peek() == '(' ? Types() : reader.terms.types();
  if (types.empty() || scanner.peek() == '-') {
    scanner.seek(colon);
    return reader.function_type(draft);
  }
  draft.results = {types.back()};
  if (draft.op.name == "stablehlo.complex" || draft.op.name == "stablehlo.tuple") return;
  types.resize(draft.op.operands.size(), draft.results[0]);
  reader.check_operands(draft.op, types, start);
}

// What most operations look like.
void read_usual(OperationReader& reader, Draft& draft) {
  read_items(reader, draft.op);
  read_types(reader, draft);
}

// The operands' types, if they are written.
Types read_operand_types(OperationReader& reader, Operation& op) {
  read_items(reader, op);
  if (!reader.scanner.accept(":")) return {};
  const size_t start = reader.scanner.position();
  Types types = reader.terms.types();
  if (types.size() == 1) types = Types(op.operands.size(), types[0]);
  reader.check_operands(op, types, start);
  return types;
}

void read_without_results(OperationReader& reader, Draft& draft) {
  read_operand_types(reader, draft.op);
}

void read_barrier(OperationReader& reader, Draft& draft) {
  draft.results = read_operand_types(reader, draft.op);
}

void read_constant(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  if (scanner.peek() == '(') return reader.generic_form(draft);
  reader.optional_attributes(draft.op);
  const size_t start = scanner.position();
  const Attribute& value = reader.terms.attribute();
  draft.op.attributes.add("value", value);
  if (const auto* elements = std::get_if<Elements>(&value.value)) {
    draft.results = {elements->type};
    return;
  }
  // The type says why the value was not read.
  scanner.seek(start);
  scanner.expect_word("dense");
  scanner.skip_group();
  read_types(reader, draft);
}

void read_compare(OperationReader& reader, Draft& draft) {
  Operation& op = draft.op;
  op.attributes.add("comparison_direction", read_enumerator(reader.terms, "comparison_direction"));
  for (int i = 0; i < 2; ++i) {
    reader.scanner.expect(",");
    op.operands.push_back(reader.operand());
  }
  if (reader.scanner.accept(",")) {
    op.attributes.add("compare_type", read_enumerator(reader.terms, "compare_type"));
  }
  read_types(reader, draft);
}

void read_slice(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  TermReader& terms = reader.terms;
  draft.op.operands = {reader.operand()};
  Attribute::List starts, limits, strides;
  scanner.list("[", "]", [&] {
    starts.push_back(&terms.make_integer(scanner.integer()));
    scanner.expect(":");
    limits.push_back(&terms.make_integer(scanner.integer()));
    strides.push_back(&terms.make_integer(scanner.accept(":") ? scanner.integer() : 1));
  });
  draft.op.attributes.add("start_indices", terms.make(std::move(starts)));
  draft.op.attributes.add("limit_indices", terms.make(std::move(limits)));
  draft.op.attributes.add("strides", terms.make(std::move(strides)));
  read_types(reader, draft);
}

void read_get_tuple_element(OperationReader& reader, Draft& draft) {
  draft.op.operands = {reader.operand()};
  reader.scanner.expect("[");
  draft.op.attributes.add("index", reader.terms.make_integer(reader.scanner.integer()));
  reader.scanner.expect("]");
  read_types(reader, draft);
}

void read_convolution(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  reader.operand_group(draft.op);
  read_item(reader, draft.op);
  scanner.expect(",");
  scanner.expect_key("window");
  scanner.list("{", "}", [&] { read_item(reader, draft.op); });
  read_types(reader, draft);
}

void read_call(OperationReader& reader, Draft& draft) {
  const std::string_view name = draft.op.name == "stablehlo.call" ? "callee" : "call_target_name";
  draft.op.attributes.add(name, reader.terms.make(reader.terms.symbol()));
  read_usual(reader, draft);
}

void read_composite(OperationReader& reader, Draft& draft) {
  draft.op.attributes.add("name", reader.terms.make(reader.terms.string()));
  read_usual(reader, draft);
}

void read_cast(OperationReader& reader, Draft& draft) {
  read_operand_types(reader, draft.op);
  reader.scanner.expect_word("to");
  draft.results = reader.terms.types();
  reader.optional_attributes(draft.op);
}

void read_named_mesh(OperationReader& reader, Draft& draft) {
  draft.op.attributes.add("sym_name", reader.terms.make(reader.terms.symbol()));
  reader.scanner.expect("=");
  draft.op.attributes.add("mesh", read_mesh(reader.terms));
  reader.optional_attributes(draft.op);
}

// Shardy's operations on one array. Where it moves is implied by the sharding that it ends with.
void read_resharding(OperationReader& reader, Draft& draft) {
  Scanner& scanner = reader.scanner;
  Dictionary& attributes = draft.op.attributes;
  if (scanner.peek() == '[' || scanner.peek() == '{') scanner.skip_group();
  draft.op.operands = {reader.operand()};
  if (scanner.accept_key("out_sharding")) {
    attributes.add("out_sharding", read_sharding(reader.terms));
  } else if (scanner.accept_key("sharding") || scanner.peek() == '<') {
    attributes.add("sharding", read_sharding(reader.terms));
  } else if (scanner.accept_key("group_id")) {
    attributes.add("group_id", reader.terms.untyped_attribute());
  } else if (scanner.accept_key("allowed_direction")) {
    scanner.word();
  }
  read_types(reader, draft);
  if (draft.op.name == "sdy.sharding_group") draft.results.clear();
}

constexpr auto kForms = std::to_array<Form>({
    {"builtin.unrealized_conversion_cast", read_cast},
    {"interpreter.print", read_without_results},
    {"sdy.mesh", read_named_mesh},
    {"sdy.return", read_without_results},
    {"stablehlo.call", read_call},
    {"stablehlo.compare", read_compare},
    {"stablehlo.composite", read_composite},
    {"stablehlo.constant", read_constant},
    {"stablehlo.convolution", read_convolution},
    {"stablehlo.custom_call", read_call},
    {"stablehlo.get_tuple_element", read_get_tuple_element},
    {"stablehlo.optimization_barrier", read_barrier},
    {"stablehlo.return", read_without_results},
    {"stablehlo.slice", read_slice},
});

// For the operations of each dialect that have no form of their own.
constexpr auto kDialectForms = std::to_array<Form>({
    {"check.", read_without_results},
    {"chlo.", read_usual},
    {"sdy.", read_resharding},
    {"stablehlo.", read_usual},
});

const Form& form_of(const Scanner& scanner, std::string_view name) {
  for (std::span<const Form> forms : {std::span<const Form>(kForms), region_forms()}) {
    if (const auto form = std::ranges::find(forms, name, &Form::op); form != forms.end()) {
      return *form;
    }
  }
  for (const Form& form : kDialectForms) {
    if (name.starts_with(form.op)) return form;
  }
  if (name.find('.') == std::string_view::npos) scanner.expected("an operation");
  fail(Code::kUnimplemented, "{} is not an operation of StableHLO, CHLO or Shardy", name);
}

}  // namespace

void read_short_form(OperationReader& reader, Draft& draft) {
  draft.op.name = canonical_name(reader.scanner.peek_word());
  const Form& form = form_of(reader.scanner, draft.op.name);
  reader.scanner.word();
  form.read(reader, draft);
}

}  // namespace pronghorn::stablehlo::text
