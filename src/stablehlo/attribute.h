#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/primitive.h"
#include "stablehlo/type.h"

// The constants, options and annotations that operations carry.
namespace pronghorn::stablehlo {

// A dense array, row-major, or one element that fills it.
struct Elements {
  const Type* type = nullptr;
  std::string_view data;

  bool is_splat() const { return data.size() == byte_width(type->array.dtype); }
  // For a real type.
  Scalar operator[](int64_t index) const;
};

struct Attribute;

// Named attributes. Each getter throws if the attribute is missing or is not what was asked for.
class Dictionary {
 public:
  struct Entry {
    std::string_view name;
    const Attribute* value = nullptr;
  };

  void add(std::string_view name, const Attribute& value) { entries_.push_back({name, &value}); }
  std::span<const Entry> entries() const { return entries_; }

  const Attribute* find(std::string_view name) const;
  // Null if the attribute is missing or is not a T.
  template <typename T>
  const T* get_if(std::string_view name) const;
  template <typename T>
  const T& get(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name) const;  // false if missing
  // One of enumerators.h, though it may have any value.
  template <typename Enumeration>
  Enumeration enumerator(std::string_view name) const {
    return static_cast<Enumeration>(integer(name));
  }
  std::string_view text(std::string_view name) const { return get<std::string_view>(name); }

  // A short array or list of integers; empty if missing.
  Dims integers(std::string_view name) const;
  // Exactly `count` of them.
  Dims integers(std::string_view name, int64_t count) const;
  // Exactly `count` of them, or `count` copies of `usual` if there are none.
  Dims integers(std::string_view name, int64_t count, int64_t usual) const;

  int64_t axis(std::string_view name, int64_t rank) const;
  // Distinct axes below `rank`.
  Dims axes(std::string_view name, int64_t rank) const;

 private:
  absl::InlinedVector<Entry, 2> entries_;
};

struct Attribute {
  using List = std::vector<const Attribute*>;
  // An enumerator is a Scalar with VHLO's numbering. What no lowering reads is a monostate.
  std::variant<std::monostate, Scalar, std::string_view, Elements, List, Dictionary> value;

  template <typename T>
  const T& as(std::string_view name) const {
    const T* typed = std::get_if<T>(&value);
    require(typed != nullptr, "attribute '{}' is of the wrong kind", name);
    return *typed;
  }
  Dims as_integers(std::string_view name) const;
};

template <typename T>
const T* Dictionary::get_if(std::string_view name) const {
  const Attribute* attribute = find(name);
  return attribute != nullptr ? std::get_if<T>(&attribute->value) : nullptr;
}

template <typename T>
const T& Dictionary::get(std::string_view name) const {
  const Attribute* attribute = find(name);
  require(attribute != nullptr, "attribute '{}' is missing", name);
  return attribute->as<T>(name);
}

// The bound of each axis, or kDynamic.
Dims read_bounds(const Attribute::List& bounds);

}  // namespace pronghorn::stablehlo
