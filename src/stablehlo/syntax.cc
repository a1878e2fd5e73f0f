#include "stablehlo/syntax.h"

#include <cstring>
#include <limits>

#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {

Type Type::tensor(const Type& element, Dims shape) {
  constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();
  if (element.kind == Kind::kUnsupported) return element;
  if (contains(shape, kDynamic)) return unsupported("dynamic shapes");
  require(element.kind == Kind::kElement, "a tensor's elements must be numbers");
  require(shape.size() <= kMaxRank, "an array has rank {}, and the limit is {}", shape.size(),
          kMaxRank);
  check_shape(shape);
  return {.kind = Kind::kArray, .array = {element.array.dtype, std::move(shape)}};
}

Type Type::tuple(std::span<const Type* const> members) {
  Type tuple = {.kind = Kind::kTuple, .members = {members.begin(), members.end()}};
  for (const Type* member : members) {
    for (const Type* leaf : member->leaves()) tuple.flattened.push_back(leaf);
    require(tuple.flattened.size() <= kMaxLeaves, "a tuple holds more than {} arrays", kMaxLeaves);
  }
  return tuple;
}

absl::InlinedVector<const Type*, 1> Type::leaves() const {
  if (kind == Kind::kTuple) return {flattened.begin(), flattened.end()};
  return {this};
}

const ArrayType& Type::as_array() const {
  if (kind == Kind::kUnsupported) fail(Code::kUnimplemented, "{} are not supported", what);
  require(kind == Kind::kArray || kind == Kind::kToken, "expected a tensor type");
  return array;
}

Scalar Elements::operator[](int64_t index) const {
  Scalar element = {type->array.dtype, 0};
  const size_t width = byte_width(element.dtype);
  PRONGHORN_CHECK(width <= sizeof(element.bits));
  std::memcpy(&element.bits, data.data() + (is_splat() ? 0 : index * width), width);
  return element;
}

Dims Attribute::as_integers(std::string_view name) const {
  const auto& elements = as<Elements>(name);
  const ArrayType& type = elements.type->array;
  require((info(type.dtype).kind & kBits) != 0 && type.size() <= 2 * kMaxRank,
          "attribute '{}' must be a short array of integers", name);
  Dims values(type.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = elements[static_cast<int64_t>(i)].to_int();
    require(values[i] >= -kMaxElements && values[i] <= kMaxElements,
            "attribute '{}' holds {}, which is too large", name, values[i]);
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

void check_shape(std::span<const int64_t> shape) {
  int64_t size = 1;
  for (int64_t extent : shape) {
    require(extent >= 0, "an array has the negative extent {}", extent);
    if (extent > kMaxElements / size) {
      fail(Code::kResourceExhausted, "an array of shape {} is over the limit of {} elements",
           to_string(shape), kMaxElements);
    }
    size *= std::max<int64_t>(extent, 1);
  }
}

void check_axes(std::string_view what, std::span<const int64_t> axes, int64_t rank) {
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] < 0 || axes[i] >= rank || contains(axes.first(i), axes[i])) {
      fail(Code::kInvalidArgument, "{} {} must be distinct axes of an array of rank {}", what,
           to_string(axes), rank);
    }
  }
}

}  // namespace pronghorn::stablehlo
