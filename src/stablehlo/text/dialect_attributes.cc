#include "stablehlo/text/dialect_attributes.h"

#include <algorithm>
#include <array>

#include "stablehlo/limits.h"
#include "stablehlo/text/shardings.h"

namespace pronghorn::stablehlo::text {
namespace {

struct Enumeration {
  std::string_view attribute;
  std::string_view kind;
  std::array<std::string_view, 6> enumerators;  // by VHLO's number
};

constexpr auto kEnumerations = std::to_array<Enumeration>({
    {"compare_type", "comparison_type", {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
    {"comparison_direction", "comparison_direction", {"EQ", "NE", "GE", "GT", "LE", "LT"}},
    {"fft_type", "fft_type", {"FFT", "IFFT", "RFFT", "IRFFT"}},
    {"rng_algorithm", "rng_algorithm", {"DEFAULT", "THREE_FRY", "PHILOX"}},
    {"rng_distribution", "rng_distribution", {"", "UNIFORM", "NORMAL"}},
    {"transpose_a", "transpose", {"", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
});

// Those that are written as <name = value, ...>.
constexpr auto kStructures = std::to_array<std::string_view>(
    {"chlo.ragged_dot", "stablehlo.axis_ref", "stablehlo.channel_handle", "stablehlo.dot",
     "stablehlo.gather", "stablehlo.mesh", "stablehlo.mesh_axis", "stablehlo.output_operand_alias",
     "stablehlo.replica_group_mesh_axes", "stablehlo.scatter", "stablehlo.type_extensions"});

struct Default {
  std::string_view op;
  std::string_view attribute;
  int64_t value;
};

constexpr auto kDefaults = std::to_array<Default>({
    {"chlo.broadcast_compare", "compare_type", 0},
    {"stablehlo.all_gather", "channel_id", 0},
    {"stablehlo.all_reduce", "channel_id", 0},
    {"stablehlo.all_to_all", "channel_id", 0},
    {"stablehlo.collective_broadcast", "channel_id", 0},
    {"stablehlo.collective_permute", "channel_id", 0},
    {"stablehlo.compare", "compare_type", 0},
    {"stablehlo.custom_call", "api_version", 1},
    {"stablehlo.dynamic_gather", "index_vector_dim", 0},
    {"stablehlo.gather", "index_vector_dim", 0},
    {"stablehlo.reduce_scatter", "channel_id", 0},
    {"stablehlo.scatter", "index_vector_dim", 0},
    {"stablehlo.sort", "dimension", -1},
});

// The fields for one operand of a convolution, and the letters of its axes that are not spatial.
struct ConvolutionOperand {
  std::string_view letters;
  std::array<std::string_view, 2> lettered;
  std::string_view spatial;
};

void read_operand_axes(TermReader& terms, const ConvolutionOperand& operand, Dictionary& fields) {
  Scanner& scanner = terms.scanner;
  Attribute::List spatial;
  int64_t axis = 0;
  scanner.list("[", "]", [&] {
    const Attribute& position = terms.make_integer(axis++);
    for (size_t i = 0; i < operand.lettered.size(); ++i) {
      if (scanner.accept_word(operand.letters.substr(i, 1))) {
        return fields.add(operand.lettered[i], position);
      }
    }
    if (!scanner.peeks_digit()) {
      scanner.expected(fmt::format("{}, {} or a number", operand.letters[0], operand.letters[1]));
    }
    const size_t number = std::min(scanner.integer(), kMaxRank);
    spatial.resize(std::max(spatial.size(), number + 1));
    spatial[number] = &position;
  });
  require(!contains(spatial, nullptr) && std::ssize(spatial) == axis - 2,
          "a convolution's operand needs its two letters, and numbers from 0 up");
  fields.add(operand.spatial, terms.make(std::move(spatial)));
}

const Attribute& read_structure(TermReader& terms, std::string_view open) {
  Dictionary fields;
  terms.scanner.list(open, ">", [&] {
    const std::string_view name = terms.scanner.word();
    terms.scanner.expect("=");
    if (name == "sub_axis_info") return read_sub_axis(terms, fields);
    const bool is_dense = terms.scanner.peek_word() == "dense";
    fields.add(name, is_dense ? terms.attribute() : terms.untyped_attribute());
  });
  return terms.make(std::move(fields));
}

const Attribute& read_convolution(TermReader& terms) {
  terms.scanner.expect("<");
  if (terms.scanner.peek_word() == "raw") return read_structure(terms, "raw");
  Dictionary fields;
  read_convolution_axes(terms, fields);
  terms.scanner.expect(">");
  return terms.make(std::move(fields));
}

// As in <comparison_direction GT>. Null, and nothing is read, for any other kind.
const Attribute* read_tagged_enumerator(TermReader& terms) {
  Scanner& scanner = terms.scanner;
  const size_t start = scanner.position();
  scanner.expect("<");
  const auto* row = std::ranges::find(kEnumerations, scanner.peek_word(), &Enumeration::kind);
  if (row == kEnumerations.end()) {
    scanner.seek(start);
    return nullptr;
  }
  scanner.word();
  const Attribute& enumerator = read_enumerator(terms, row->attribute);
  scanner.expect(">");
  return &enumerator;
}

}  // namespace

const Attribute& read_dialect_attribute(TermReader& terms, std::string_view name) {
  if (contains(kStructures, name)) return read_structure(terms, "<");
  if (name == "stablehlo.conv") return read_convolution(terms);
  if (name == "stablehlo.bounds") {
    Dictionary fields;
    fields.add("bounds",
               terms.list("<", ">", [&]() -> auto& { return terms.untyped_attribute(); }));
    return terms.make(std::move(fields));
  }
  const Attribute* known = name == "stablehlo" || name == "chlo"
                               ? read_tagged_enumerator(terms)
                               : read_shardy_attribute(terms, name);
  if (known != nullptr) return *known;
  terms.scanner.skip_group();
  return terms.make(std::monostate());
}

bool is_enumeration(std::string_view name) {
  return std::ranges::find(kEnumerations, name, &Enumeration::attribute) != kEnumerations.end();
}

const Attribute& read_enumerator(TermReader& terms, std::string_view enumeration) {
  const Enumeration& row = *std::ranges::find(kEnumerations, enumeration, &Enumeration::attribute);
  std::string choices;
  for (const std::string_view& enumerator : row.enumerators) {
    if (enumerator.empty()) continue;
    if (terms.scanner.accept_word(enumerator)) {
      return terms.make_integer(&enumerator - row.enumerators.data());
    }
    choices += fmt::format("{} {}", choices.empty() ? "one of" : ",", enumerator);
  }
  terms.scanner.expected(choices);
}

void read_convolution_axes(TermReader& terms, Dictionary& fields) {
  read_operand_axes(
      terms,
      {"bf", {"input_batch_dimension", "input_feature_dimension"}, "input_spatial_dimensions"},
      fields);
  terms.scanner.expect("x");
  read_operand_axes(terms,
                    {"io",
                     {"kernel_input_feature_dimension", "kernel_output_feature_dimension"},
                     "kernel_spatial_dimensions"},
                    fields);
  terms.scanner.expect("->");
  read_operand_axes(
      terms,
      {"bf", {"output_batch_dimension", "output_feature_dimension"}, "output_spatial_dimensions"},
      fields);
}

void complete_attributes(TermReader& terms, Operation& op) {
  Dictionary& attributes = op.attributes;
  for (std::string_view name : {"dimension_numbers", "dot_dimension_numbers",
                                "ragged_dot_dimension_numbers", "scatter_dimension_numbers"}) {
    if (const auto* fields = attributes.get_if<Dictionary>(name)) {
      for (const Dictionary::Entry& field : fields->entries()) {
        attributes.add(field.name, *field.value);
      }
    }
  }
  if (const auto* channel = attributes.get_if<Dictionary>("channel_handle")) {
    attributes.add("channel_id", terms.make_integer(channel->integer("handle")));
    attributes.add("channel_type", terms.make_integer(channel->integer("type")));
  }
  for (const Default& row : kDefaults) {
    if (row.op == op.name && attributes.find(row.attribute) == nullptr) {
      attributes.add(row.attribute, terms.make_integer(row.value));
    }
  }
}

}  // namespace pronghorn::stablehlo::text
