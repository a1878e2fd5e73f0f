#include "stablehlo/syntax.h"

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

ValueRange Program::next_values(size_t count) const {
  require(value_types.size() + count <= kMaxValues, "the program has more than {} values",
          kMaxValues);
  return {static_cast<ValueId>(value_types.size()), static_cast<uint32_t>(count)};
}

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

}  // namespace pronghorn::stablehlo
