// Attributes in general, and the builtin ones that hold no arrays.

#include "base/hash_map.h"
#include "stablehlo/text/dialect_attributes.h"
#include "stablehlo/text/literals.h"
#include "stablehlo/text/term_reader.h"

namespace pronghorn::stablehlo::text {

const Attribute& TermReader::attribute() {
  const Scanner::Nesting nesting(scanner);
  switch (scanner.peek()) {
    case '#': return hashed_attribute();
    case '@': return make(symbol());
    case '[': return list("[", "]", [&]() -> const Attribute& { return attribute(); });
    case '{': {
      Dictionary entries;
      dictionary(entries);
      return make(std::move(entries));
    }
    case '"': {
      const Attribute& text = make(string());
      if (scanner.accept(":")) type();
      return text;
    }
    case '-':
    case '+': return number();
    default: break;
  }
  if (scanner.peeks_digit()) return number();
  const std::string_view word = scanner.peek_word();
  if (word == "true" || word == "false" || word == "unit") {
    return make_flag(scanner.word() != "false");
  }
  if (scanner.accept_word("array")) return dense_array();
  if (word == "dense" || word == "dense_resource" || word == "sparse") {
    return typed_constant(scanner.word());
  }
  // No lowering reads the rest, which are mostly types.
  if (word == "loc" || word == "affine_map" || word == "strided") {
    scanner.word();
    scanner.skip_group();
  } else {
    if (word.empty() && scanner.peek() != '(' && scanner.peek() != '!') {
      scanner.expected("an attribute");
    }
    type_group();
    if (scanner.accept("->")) type_group();
  }
  return make(std::monostate());
}

void TermReader::dictionary(Dictionary& entries) {
  HashSet<std::string_view> names;
  for (const Dictionary::Entry& entry : entries.entries()) names.insert(entry.name);
  scanner.list("{", "}", [&] {
    const size_t start = scanner.position();
    const std::string_view name = key();
    if (!names.insert(name).second) {
      scanner.seek(start);
      fail(Code::kInvalidArgument, "this attribute is given twice");
    }
    entries.add(name, scanner.accept("=") ? attribute() : make_flag(true));
  });
}

const Attribute& TermReader::untyped_attribute() {
  const Scanner::Nesting nesting(scanner);
  if (scanner.peek() == '[') {
    return list("[", "]", [&]() -> const Attribute& { return untyped_attribute(); });
  }
  if (scanner.peek() == '"') return make(string());
  if (scanner.peek() == '#') return hashed_attribute();
  if (scanner.peek() == '@') return make(symbol());
  if (scanner.accept("?")) return make_integer(kDynamic);
  if (scanner.peek_word().empty()) return make_integer(scanner.integer());
  return make(read_scalar(scanner, DType::kBool));
}

const Attribute& TermReader::list(std::string_view open, std::string_view close,
                                  absl::FunctionRef<const Attribute&()> item) {
  Attribute::List items;
  scanner.list(open, close, [&] { items.push_back(&item()); });
  return make(std::move(items));
}

std::string_view TermReader::string() {
  const size_t start = scanner.position();
  const std::string_view contents = scanner.quoted();
  if (contents.find('\\') == std::string_view::npos) return contents;
  const size_t end = scanner.position();
  scanner.seek(start);  // for the place of an error
  const std::string_view characters = program_.strings.emplace_back(unescape(contents));
  scanner.seek(end);
  return characters;
}

// Of a nested symbol, only the last part matters.
std::string_view TermReader::symbol() {
  std::string_view name;
  do {
    const size_t start = scanner.position();
    const bool is_quoted = scanner.accept("@") && scanner.peek() == '"';
    if (!is_quoted) scanner.seek(start);
    name = is_quoted ? string() : scanner.name('@');
  } while (scanner.accept("::"));
  return name;
}

const Attribute& TermReader::hashed_attribute() {
  const size_t start = scanner.position();
  const std::string_view name = scanner.name('#');
  if (scanner.peek() == '<') return read_dialect_attribute(*this, name);
  if (const auto alias = attribute_aliases_.find(name); alias != attribute_aliases_.end()) {
    return *alias->second;
  }
  if (name.find('.') != std::string_view::npos) return make(std::monostate());
  scanner.seek(start);
  fail(Code::kInvalidArgument, "the attribute #{} is not defined", name);
}

const Attribute& TermReader::number() {
  const size_t start = scanner.position();
  const std::string_view spelling = scanner.literal();
  const bool has_point = spelling.find('.') != std::string_view::npos;
  DType dtype = has_point ? DType::kF64 : DType::kS64;
  if (scanner.accept(":")) {
    const Type& element = type();
    dtype = element.array.dtype;
    if (element.kind != Type::Kind::kElement || is_complex(dtype)) return make(std::monostate());
  }
  const size_t end = scanner.position();
  scanner.seek(start);
  const Scalar value = read_scalar(scanner, dtype);
  scanner.seek(end);
  return make(value);
}

}  // namespace pronghorn::stablehlo::text
