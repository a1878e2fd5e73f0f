#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "stablehlo/syntax.h"
#include "stablehlo/text/scanner.h"

namespace pronghorn::stablehlo::text {

using Types = absl::InlinedVector<const Type*, 4>;

// Reads types and attributes, each of which may hold the other, into a program.
class TermReader {
 public:
  TermReader(Scanner& scanner, Program& program) : scanner(scanner), program_(program) {}

  // types.cc
  const Type& type();
  // One or more, with commas between.
  Types types();
  // Any number in parentheses, or one without.
  Types type_group();
  const Type& keep(Type type) { return program_.types.emplace_back(std::move(type)); }
  void define_type_alias(std::string_view name) { define(type_aliases_, name, type()); }

  // attributes.cc
  const Attribute& attribute();
  // Adds the entries between braces.
  void dictionary(Dictionary& entries);
  // An integer, boolean, string or list as the short forms have them, which no type follows.
  const Attribute& untyped_attribute();
  std::string_view string();
  // What follows `@`.
  std::string_view symbol();
  template <typename T>
  const Attribute& make(T value) {
    return program_.attributes.emplace_back(Attribute{std::move(value)});
  }
  const Attribute& make_integer(int64_t value) { return make(Scalar::of_int(DType::kS64, value)); }
  const Attribute& make_flag(bool value) { return make(Scalar{DType::kBool, value ? 1U : 0U}); }
  const Attribute& list(std::string_view open, std::string_view close,
                        absl::FunctionRef<const Attribute&()> item);
  void define_attribute_alias(std::string_view name) {
    define(attribute_aliases_, name, attribute());
  }

  // constants.cc
  // Reads what is between `{-#` and `#-}`, which holds the data of `dense_resource` constants.
  void file_metadata();
  // Gives those constants their data.
  void resolve_resources();

  Scanner& scanner;

 private:
  struct ResourceUse {
    std::string_view name;
    size_t position = 0;
    Elements* elements = nullptr;
  };

  template <typename T>
  static void define(HashMap<std::string_view, const T*>& aliases, std::string_view name,
                     const T& term) {
    require(aliases.emplace(name, &term).second, "the alias {} above was already defined", name);
  }

  const Type& spelled_type();
  const Type& tensor_type();
  const Type& tuple_type();
  const Type& dialect_type(std::string_view name);
  const Type& quantized_type();

  const Attribute& hashed_attribute();
  const Attribute& number();
  std::string_view key() { return scanner.peek() == '"' ? string() : scanner.word(); }

  const Attribute& dense_array();
  const Attribute& typed_constant(std::string_view form);
  std::string sparse_array(const ArrayType& type);

  Program& program_;
  HashMap<std::string_view, const Type*> type_aliases_;
  HashMap<std::string_view, const Type*> types_by_spelling_;
  HashMap<std::string_view, const Attribute*> attribute_aliases_;
  HashMap<std::string_view, std::string_view> resources_;
  std::vector<ResourceUse> resource_uses_;
};

}  // namespace pronghorn::stablehlo::text
