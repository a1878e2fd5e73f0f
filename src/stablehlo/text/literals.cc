#include "stablehlo/text/literals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/float_format.h"

namespace pronghorn::stablehlo::text {
namespace {

std::optional<uint64_t> parse_unsigned(std::string_view digits) {
  const bool is_hex = digits.starts_with("0x");
  const char* const end = digits.data() + digits.size();
  uint64_t value = 0;
  const auto [last, error] =
      std::from_chars(digits.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
  return error == std::errc() && last == end ? std::optional(value) : std::nullopt;
}

// For a number that no double holds, which is far from 1 on one side or the other.
bool is_below_one(std::string_view digits) {
  const std::string_view mantissa = digits.substr(0, digits.find_first_of("eE"));
  const auto point = static_cast<double>(std::min(mantissa.find('.'), mantissa.size()));
  const auto first_digit = static_cast<double>(mantissa.find_first_not_of("0."));
  double exponent = 0;
  for (char c : digits.substr(mantissa.size())) {
    if (c >= '0' && c <= '9') exponent = 10 * exponent + (c - '0');
  }
  return point + (contains(digits, '-') ? -exponent : exponent) < first_digit;
}

std::optional<double> parse_double(std::string_view digits) {
  const char* const end = digits.data() + digits.size();
  double value = 0;
  const auto [last, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc::invalid_argument || last != end) return std::nullopt;
  if (error == std::errc()) return value;
  return is_below_one(digits) ? 0 : std::numeric_limits<double>::infinity();
}

// Rounds to the nearest, and ties to even. Magnitudes rise with their bits, so it can search.
uint64_t encode_narrow(DType dtype, double value) {
  const FloatFormat format(dtype);
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return format.nan;
  uint64_t below = 0;
  for (uint64_t step = uint64_t{1} << (bit_width(dtype) - 1); step > 0; step /= 2) {
    if (below + step <= format.largest && format.decode(below + step) <= magnitude) below += step;
  }
  const uint64_t lower = std::min(below, format.largest - 1);
  const double spacing = format.decode(lower + 1) - format.decode(lower);
  const double excess = 2 * (magnitude - format.decode(below));
  uint64_t bits = below + (excess > spacing || (excess == spacing && below % 2 == 1) ? 1 : 0);
  if (bits > format.largest && !format.has_infinity) {
    if (dtype != DType::kF4E2M1FN) return format.nan;
    bits = format.largest;
  }
  const bool is_negative = std::signbit(value) && (bits != 0 || format.has_negative_zero);
  return is_negative ? bits | format.sign_bit : bits;
}

std::optional<Scalar> parse_scalar(std::string_view spelling, DType dtype) {
  if (dtype == DType::kBool && (spelling == "true" || spelling == "false")) {
    return Scalar{dtype, spelling == "true" ? 1U : 0U};
  }
  const bool is_negative = spelling.starts_with('-');
  if (is_negative || spelling.starts_with('+')) spelling.remove_prefix(1);
  if (is_float(dtype) && !spelling.starts_with("0x")) {
    const std::optional<double> magnitude = parse_double(spelling);
    if (!magnitude) return std::nullopt;
    const double value = is_negative ? -*magnitude : *magnitude;
    return is_native(dtype) ? Scalar::of_double(dtype, value)
                            : Scalar{dtype, encode_narrow(dtype, value)};
  }
  // MLIR's plain integers have no sign, so 255 is a way to write the s8 -1.
  const uint64_t all_ones = ~uint64_t{0} >> (64 - bit_width(dtype));
  const uint64_t limit = !is_negative ? all_ones : is_signed(dtype) ? all_ones / 2 + 1 : 0;
  const std::optional<uint64_t> magnitude = parse_unsigned(spelling);
  if (!magnitude || *magnitude > limit) return std::nullopt;
  return Scalar{dtype, (is_negative ? -*magnitude : *magnitude) & all_ones};
}

void read_lists(Scanner& scanner, DType dtype, std::span<const int64_t> shape, std::string& bytes) {
  if (shape.empty()) return read_element(scanner, dtype, bytes);
  const size_t start = scanner.position();
  int64_t count = 0;
  scanner.list("[", "]", [&] {
    read_lists(scanner, dtype, shape.subspan(1), bytes);
    ++count;
  });
  if (count == shape[0]) return;
  scanner.seek(start);
  fail(Code::kInvalidArgument, "this list has {} items, but its type calls for {}", count,
       shape[0]);
}

}  // namespace

Scalar read_scalar(Scanner& scanner, DType dtype) {
  const size_t start = scanner.position();
  if (const std::optional<Scalar> value = parse_scalar(scanner.literal(), dtype)) return *value;
  scanner.seek(start);
  scanner.expected(fmt::format("a value of type {}", name(dtype)));
}

void read_element(Scanner& scanner, DType dtype, std::string& bytes) {
  if (!is_complex(dtype)) {
    const Scalar value = read_scalar(scanner, dtype);
    bytes.append(reinterpret_cast<const char*>(&value.bits), byte_width(dtype));
    return;
  }
  scanner.expect("(");
  read_element(scanner, real_dtype(dtype), bytes);
  scanner.expect(",");
  read_element(scanner, real_dtype(dtype), bytes);
  scanner.expect(")");
}

std::string read_array(Scanner& scanner, const ArrayType& type) {
  std::string bytes;
  if (scanner.peek() == '[') {
    read_lists(scanner, type.dtype, type.shape, bytes);
  } else if (scanner.peek() != '>' || type.size() != 0) {
    read_element(scanner, type.dtype, bytes);
  }
  return bytes;
}

std::string read_hex_string(Scanner& scanner) {
  const size_t start = scanner.position();
  const std::string_view digits = scanner.quoted();
  bool is_valid = digits.starts_with("0x") && digits.size() % 2 == 0;
  std::string bytes(is_valid ? digits.size() / 2 - 1 : 0, '\0');
  const auto nibble = [&](char digit) {
    const int letter = (digit | ' ') - 'a';
    is_valid &= (digit >= '0' && digit <= '9') | (letter >= 0 && letter < 6);
    return digit <= '9' ? digit - '0' : letter + 10;
  };
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>(nibble(digits[2 * i + 2]) * 16 + nibble(digits[2 * i + 3]));
  }
  if (is_valid) return bytes;
  scanner.seek(start);
  scanner.expected("a string of 0x and then two hexadecimal digits a byte");
}

}  // namespace pronghorn::stablehlo::text
