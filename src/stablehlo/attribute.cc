#include "stablehlo/attribute.h"

#include <cstring>

#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {

Scalar Elements::operator[](int64_t index) const {
  Scalar element = {type->array.dtype, 0};
  const size_t width = byte_width(element.dtype);
  PRONGHORN_CHECK(width <= sizeof(element.bits));
  std::memcpy(&element.bits, data.data() + (is_splat() ? 0 : index * width), width);
  return element;
}

Dims Attribute::as_integers(std::string_view name) const {
  Dims values;
  const auto append = [&](Scalar number) {
    require((info(number.dtype).kind & kBits) != 0 && values.size() < 2 * kMaxRank,
            "attribute '{}' must be a short array of integers", name);
    values.push_back(number.to_int());
    require(values.back() >= -kMaxElements && values.back() <= kMaxElements,
            "attribute '{}' holds {}, which is too large", name, values.back());
  };
  if (const auto* list = std::get_if<List>(&value)) {
    for (const Attribute* item : *list) append(item->as<Scalar>(name));
    return values;
  }
  const auto& elements = as<Elements>(name);
  require(!is_complex(elements.type->array.dtype), "attribute '{}' must hold integers", name);
  for (int64_t i = 0; i < elements.type->array.size(); ++i) append(elements[i]);
  return values;
}

Dims read_bounds(const Attribute::List& bounds) {
  Dims values;
  for (const Attribute* bound : bounds) {
    const auto& number = bound->as<Scalar>("bounds");
    require(number.dtype == DType::kS64, "a bound must be an integer");
    values.push_back(number.to_int());
  }
  return values;
}

const Attribute* Dictionary::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return entry.value;
  }
  return nullptr;
}

int64_t Dictionary::integer(std::string_view name) const {
  const auto& number = get<Scalar>(name);
  require((info(number.dtype).kind & kBits) != 0, "attribute '{}' must be an integer", name);
  return number.to_int();
}

bool Dictionary::flag(std::string_view name) const {
  return find(name) != nullptr && integer(name) != 0;
}

Dims Dictionary::integers(std::string_view name) const {
  const Attribute* attribute = find(name);
  return attribute != nullptr ? attribute->as_integers(name) : Dims();
}

Dims Dictionary::integers(std::string_view name, int64_t count) const {
  Dims values = integers(name);
  require(values.size() == count, "attribute '{}' has {} elements, not {}", name, values.size(),
          count);
  return values;
}

Dims Dictionary::integers(std::string_view name, int64_t count, int64_t usual) const {
  return integers(name).empty() ? Dims(count, usual) : integers(name, count);
}

int64_t Dictionary::axis(std::string_view name, int64_t rank) const {
  const int64_t value = integer(name);
  check_axes(name, {&value, 1}, rank);
  return value;
}

Dims Dictionary::axes(std::string_view name, int64_t rank) const {
  Dims values = integers(name);
  check_axes(name, values, rank);
  return values;
}

}  // namespace pronghorn::stablehlo
