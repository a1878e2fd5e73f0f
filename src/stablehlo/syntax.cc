#include "stablehlo/syntax.h"

#include <cstring>

#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

// Booleans are packed eight to a byte, except that one byte of all zeros or all ones is a splat.
std::string unpack_booleans(std::string_view data, int64_t count) {
  if (data.size() == 1 && (data[0] == '\0' || data[0] == '\xFF')) count = 1;
  const bool is_packed = data.size() != count && data.size() == ceil_div(count, 8);
  std::string bytes(is_packed ? count : data.size(), '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>((is_packed ? data[i / 8] >> (i % 8) : data[i]) & 1);
  }
  return bytes;
}

std::string keep_low_bits(std::string_view data, int bits) {
  std::string bytes(data);
  for (char& byte : bytes) byte = static_cast<char>(byte & ((1 << bits) - 1));
  return bytes;
}

}  // namespace

Elements stored_elements(const Type& type, std::string_view data, Program& program) {
  const ArrayType& array = type.array;
  if (const int bits = bit_width(array.dtype); bits < 8) {
    data = program.strings.emplace_back(bits == 1 ? unpack_booleans(data, array.size())
                                                  : keep_low_bits(data, bits));
  }
  const Elements elements = {&type, data};
  require(elements.is_splat() || data.size() == array.bytes(),
          "a constant's {} bytes do not fit its type, {}", data.size(), to_string(array));
  return elements;
}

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

// Both site-packages and dist-packages.
bool is_installed(std::string_view file) { return file.find("-packages/") != std::string::npos; }

}  // namespace pronghorn::stablehlo
