#include "runtime/array_text.h"

#include <fmt/core.h>

#include <cstring>

#include "base/float_format.h"
#include "base/primitive.h"

namespace pronghorn::runtime {
namespace {

// Takes one element from the front of `data`. A float has the fewest digits that identify it.
std::string take_element(DType dtype, std::span<const std::byte>& data) {
  if (is_complex(dtype)) {
    const std::string real = take_element(real_dtype(dtype), data);
    return fmt::format("({}, {})", real, take_element(real_dtype(dtype), data));
  }
  Scalar value = {dtype, 0};
  std::memcpy(&value.bits, data.data(), byte_width(dtype));
  data = data.subspan(byte_width(dtype));
  if (dtype == DType::kBool) return value.bits != 0 ? "true" : "false";
  if (is_unsigned(dtype)) return std::to_string(value.bits);
  if (!is_float(dtype) || dtype == DType::kF64) return to_string(value);
  const double number =
      is_native(dtype) ? value.to_double() : FloatFormat(dtype).decode(value.bits);
  return fmt::format("{}", static_cast<float>(number));
}

void append(DType dtype, std::span<const int64_t> shape, std::span<const std::byte>& data,
            std::string& text) {
  if (shape.empty()) {
    text += take_element(dtype, data);
    return;
  }
  text += '[';
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (i > 0) text += ", ";
    append(dtype, shape.subspan(1), data, text);
  }
  text += ']';
}

}  // namespace

std::string array_text(const ArrayType& type, std::span<const std::byte> data) {
  if (type.size() == 0) return "[]";
  std::string text;
  append(type.dtype, type.shape, data, text);
  return text;
}

}  // namespace pronghorn::runtime
