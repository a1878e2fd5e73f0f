#include <algorithm>
#include <optional>

#include "stablehlo/text/literals.h"
#include "stablehlo/text/term_reader.h"

namespace pronghorn::stablehlo::text {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Our names are MLIR's in lower case, but for the integers'.
std::optional<Type> element_named(std::string_view word) {
  if (word == "i1") return Type::element(DType::kBool);
  if (word == "index") return Type::element(DType::kS64);
  std::string ours(word);
  if (word.starts_with("si") || word.starts_with("ui")) ours.erase(1, 1);
  if (word.starts_with('i')) ours[0] = 's';
  std::ranges::transform(ours, ours.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? c | ' ' : c; });
  const auto* known = std::ranges::find(kDTypes, ours, &DTypeInfo::name);
  if (known != kDTypes.end() && (known->kind & kReals) != 0) {
    return Type::element(static_cast<DType>(known - kDTypes.begin()));
  }
  if (word.starts_with("f6E")) return Type::unsupported("6-bit floats");
  if (word == "f8E5M3FNU") return Type::unsupported("floats of type f8E5M3FNU");
  if ((ours[0] == 's' || ours[0] == 'u') && is_digits(std::string_view(ours).substr(1))) {
    return Type::unsupported("integers other than of 2, 4, 8, 16, 32 and 64 bits");
  }
  if (word == "tf32" || word == "f80" || word == "f128" || word == "none") {
    return Type::unsupported("elements of type tf32, f80, f128 and none");
  }
  return std::nullopt;
}

}  // namespace

const Type& TermReader::type() {
  const Scanner::Nesting nesting(scanner);
  const size_t start = scanner.position();
  const size_t kept = program_.types.size();
  const Type& read = spelled_type();
  // A program repeats a few types many times, and one that is known has only known parts.
  const auto [entry, is_new] = types_by_spelling_.try_emplace(scanner.since(start), &read);
  if (!is_new && program_.types.size() == kept + 1 && &program_.types.back() == &read) {
    program_.types.pop_back();
  }
  return *entry->second;
}

Types TermReader::types() {
  Types all;
  do {
    all.push_back(&type());
  } while (scanner.accept(","));
  return all;
}

Types TermReader::type_group() {
  if (scanner.peek() != '(') return {&type()};
  Types all;
  scanner.list("(", ")", [&] { all.push_back(&type()); });
  return all;
}

const Type& TermReader::spelled_type() {
  if (scanner.peek() == '!') return dialect_type(scanner.name('!'));
  if (scanner.accept_word("tensor") || scanner.accept_word("memref")) return tensor_type();
  if (scanner.accept_word("tuple")) return tuple_type();
  if (scanner.accept_word("complex")) {
    scanner.expect("<");
    const Type& part = type();
    scanner.expect(">");
    return keep(Type::complex(part));
  }
  std::optional<Type> element = element_named(scanner.peek_word());
  if (!element) scanner.expected("a type");
  scanner.word();
  return keep(*std::move(element));
}

const Type& TermReader::tensor_type() {
  scanner.expect("<");
  const bool is_unranked = scanner.accept("*");
  if (is_unranked) scanner.expect("x");
  Dims shape;
  while (scanner.peeks_digit() || scanner.peek() == '?') {
    shape.push_back(scanner.accept("?") ? kDynamic : scanner.integer());
    scanner.expect("x");
  }
  const Type& element = type();
  const Attribute* encoding = scanner.accept(",") ? &attribute() : nullptr;
  scanner.expect(">");
  if (is_unranked) return keep(Type::unsupported("arrays of unknown rank"));
  Dims bounds;
  if (encoding != nullptr) {
    const auto* fields = std::get_if<Dictionary>(&encoding->value);
    if (fields == nullptr) return keep(Type::unsupported("sparse layouts and other encodings"));
    bounds = read_bounds(fields->get<Attribute::List>("bounds"));
  }
  return keep(Type::tensor(element, std::move(shape), bounds));
}

const Type& TermReader::dialect_type(std::string_view name) {
  if (const auto alias = type_aliases_.find(name); alias != type_aliases_.end()) {
    return *alias->second;
  }
  if (name == "stablehlo.token") return keep(Type::token());
  if (name == "quant.uniform") return quantized_type();
  if (name == "stablehlo.future") return tuple_type();
  if (scanner.peek() == '<') {
    scanner.skip_group();
  } else {
    require(name.find('.') != std::string_view::npos, "the type !{} is not defined", name);
  }
  return keep(Type::unsupported("values that are not tensors, tuples or tokens"));
}

const Type& TermReader::tuple_type() {
  Types members;
  scanner.list("<", ">", [&] { members.push_back(&type()); });
  return keep(Type::tuple(members));
}

// As in <i8<-127:127>:f32, 0.5:3> or, along axis 1, <u8:f32:1, {0.5:3, 0.25}>.
const Type& TermReader::quantized_type() {
  scanner.expect("<");
  const Type& stored = type();
  Quantization quantization;
  if (scanner.accept("<")) {
    quantization.lowest = scanner.integer();
    scanner.expect(":");
    quantization.highest = scanner.integer();
    scanner.expect(">");
  } else if (is_integer(stored.array.dtype)) {
    quantization.lowest = Scalar::lowest(stored.array.dtype).to_int();
    quantization.highest = Scalar::highest(stored.array.dtype).to_int();
  }
  scanner.expect(":");
  const Type& expressed = type();
  if (scanner.accept(":")) quantization.axis = scanner.integer();
  scanner.expect(",");
  const auto parameters = [&] {
    quantization.scales.push_back(read_scalar(scanner, DType::kF64).to_double());
    quantization.zero_points.push_back(scanner.accept(":") ? scanner.integer() : 0);
  };
  if (quantization.axis) {
    scanner.list("{", "}", parameters);
  } else {
    parameters();
  }
  scanner.expect(">");
  return keep(Type::quantized(stored, expressed, std::move(quantization)));
}

}  // namespace pronghorn::stablehlo::text
