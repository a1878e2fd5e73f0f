#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/parser.h"
#include "stablehlo/import/rules.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// Text repeats each type at each use, so a change of bytes seldom leaves a valid program. Changing
// a token for another of its kind, once or everywhere, often does.
namespace pronghorn {

inline constexpr auto kTellingNumbers =
    std::to_array<std::string_view>({"0", "1", "2", "3", "4", "7", "16", "17", "64", "1000",
                                     "65537", "2147483648", "1099511627776", "-1", "?"});
inline constexpr auto kElementTypes = std::to_array<std::string_view>(
    {"i1",       "i2",     "i4",         "i8",        "i16",          "i32",         "i64", "ui4",
     "ui8",      "ui16",   "ui32",       "ui64",      "f16",          "bf16",        "f32", "f64",
     "f4E2M1FN", "f8E5M2", "f8E4M3FNUZ", "f8E8M0FNU", "complex<f32>", "complex<f64>"});

struct Token {
  enum class Kind : uint8_t { kNumber, kElementType, kOperation, kValue, kWord };
  Kind kind;
  std::string_view text;
};

inline std::vector<Token> find_tokens(std::string_view text) {
  using enum Token::Kind;
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  std::vector<Token> tokens;
  for (size_t start = 0, end = 1; start < text.size(); start = end++) {
    const char first = text[start];
    const bool separates_extents =
        first == 'x' && start > 0 && (is_digit(text[start - 1]) || text[start - 1] == '?');
    if (separates_extents || (!is_word(first) && first != '%')) continue;
    while (end < text.size() && (is_digit(first) ? is_digit(text[end]) : is_word(text[end]))) ++end;
    const std::string_view word = text.substr(start, end - start);
    tokens.push_back({is_digit(first)                 ? kNumber
                      : first == '%'                  ? kValue
                      : contains(kElementTypes, word) ? kElementType
                      : contains(word, '.')           ? kOperation
                                                      : kWord,
                      word});
  }
  return tokens;
}

inline size_t mutate_text(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  const auto any_of = [&](const auto& items) { return items[random() % items.size()]; };
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (stablehlo::is_bytecode(text) || one_in(4)) return LLVMFuzzerMutate(data, size, max_size);
  const std::vector<Token> tokens = find_tokens(text);
  if (tokens.empty()) return LLVMFuzzerMutate(data, size, max_size);

  const Token old = any_of(tokens);
  Token other = any_of(tokens);
  while (other.kind != old.kind) other = any_of(tokens);
  if (old.kind == Token::Kind::kNumber) other.text = any_of(kTellingNumbers);
  if (old.kind == Token::Kind::kElementType) other.text = any_of(kElementTypes);
  if (old.kind == Token::Kind::kOperation && !one_in(4)) {
    other.text =
        any_of(one_in(4) ? stablehlo::chlo_function_rules() : stablehlo::elementwise_rules()).name;
  }

  const bool is_everywhere = old.kind <= Token::Kind::kElementType && !one_in(3);
  std::string changed;
  size_t copied = 0;
  for (const Token& token : tokens) {
    if (is_everywhere ? token.text != old.text : token.text.data() != old.text.data()) continue;
    const size_t start = token.text.data() - text.data();
    changed.append(text.substr(copied, start - copied)).append(other.text);
    copied = start + token.text.size();
  }
  changed.append(text.substr(copied));
  return changed.copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace pronghorn
