#include "stablehlo/text/scanner.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo::text {
namespace {

// Not <cctype>'s, which follow the locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word_part(char c) { return is_letter(c) || is_digit(c) || c == '$' || c == '.'; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
// A C string may come with its terminator.
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0'; }

}  // namespace

std::string_view Scanner::advance(size_t size) {
  const std::string_view token = text_.substr(position_, size);
  for (position_ += size; !done();) {
    if (is_space(peek())) {
      ++position_;
    } else if (peek() == '/' && at(position_ + 1) == '/') {
      while (!done() && !is_line_end(peek())) ++position_;
    } else {
      break;
    }
  }
  return token;
}

bool Scanner::accept(std::string_view symbol) {
  if (!text_.substr(position_).starts_with(symbol)) return false;
  advance(symbol.size());
  return true;
}

void Scanner::expect(std::string_view symbol) {
  if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
}

std::string_view Scanner::peek_word() const {
  if (!is_letter(peek())) return {};
  size_t end = position_;
  while (is_word_part(at(end))) ++end;
  return text_.substr(position_, end - position_);
}

bool Scanner::accept_word(std::string_view wanted) {
  return peek_word() == wanted && accept(wanted);
}

void Scanner::expect_word(std::string_view wanted) {
  if (!accept_word(wanted)) expected(fmt::format("'{}'", wanted));
}

std::string_view Scanner::word() {
  const size_t size = peek_word().size();
  if (size == 0) expected("a name");
  return advance(size);
}

bool Scanner::accept_key(std::string_view key) {
  if (!accept_word(key)) return false;
  expect("=");
  return true;
}

void Scanner::expect_key(std::string_view key) {
  expect_word(key);
  expect("=");
}

std::string_view Scanner::name(char sigil) {
  size_t end = position_ + 1;
  while (is_word_part(at(end)) || (at(end) == '-' && at(end + 1) != '>')) ++end;
  if (peek() != sigil || end == position_ + 1) {
    expected(fmt::format("a name that starts with '{}'", sigil));
  }
  return advance(end - position_).substr(1);
}

std::string_view Scanner::quoted() {
  if (peek() != '"') expected("a string");
  size_t end = position_ + 1;
  while (end < text_.size() && text_[end] != '"' && !is_line_end(text_[end])) {
    end += text_[end] == '\\' ? 2 : 1;
  }
  require(at(end) == '"', "this string does not end on its line");
  const std::string_view token = advance(end + 1 - position_);
  return token.substr(1, token.size() - 2);
}

std::string_view Scanner::literal() {
  size_t end = position_;
  const auto is_sign = [&] {
    return (at(end) == '-' || at(end) == '+') &&
           (end == position_ || at(end - 1) == 'e' || at(end - 1) == 'E');
  };
  while (is_word_part(at(end)) || is_sign()) ++end;
  if (end == position_) expected("a number");
  return advance(end - position_);
}

int64_t Scanner::integer() {
  int64_t value = 0;
  const char* const first = text_.data() + position_;
  const auto [last, error] = std::from_chars(first, text_.data() + text_.size(), value);
  if (error != std::errc()) expected("an integer of up to 64 bits");
  advance(last - first);
  return value;
}

void Scanner::list(std::string_view open, std::string_view close, absl::FunctionRef<void()> item) {
  expect(open);
  while (!accept(close)) {
    item();
    if (accept(close)) return;
    if (!accept(",")) expected(fmt::format("',' or '{}'", close));
  }
}

void Scanner::skip() {
  if (done()) expected("a closing bracket");
  if (peek() == '"') {
    quoted();
  } else if (!accept("->")) {
    advance(1);
  }
}

void Scanner::skip_group() {
  const auto is_opening = [](char c) { return c == '(' || c == '[' || c == '{' || c == '<'; };
  const auto is_closing = [](char c) { return c == ')' || c == ']' || c == '}' || c == '>'; };
  if (!is_opening(peek())) expected("an opening bracket");
  const size_t start = position_;
  int64_t depth = 0;
  do {
    if (done()) {
      seek(start);
      fail(Code::kInvalidArgument, "this '{}' is never closed", peek());
    }
    depth += static_cast<int>(is_opening(peek())) - static_cast<int>(is_closing(peek()));
    skip();
  } while (depth > 0);
}

void Scanner::expected(std::string_view what) const {
  constexpr size_t kMaxShown = 32;
  require(!done(), "expected {}, but the text ends", what);
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  require(is_visible(peek()), "expected {}, but found the byte 0x{:02X}", what,
          static_cast<uint8_t>(peek()));
  const std::string_view rest = text_.substr(position_, kMaxShown);
  fail(Code::kInvalidArgument, "expected {}, but found '{}'", what,
       rest.substr(0, std::ranges::find_if_not(rest, is_visible) - rest.begin()));
}

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  require(scanner.depth_ < kMaxNesting, "the text is nested more than {} deep", kMaxNesting);
  ++scanner.depth_;
}

std::string unescape(std::string_view contents) {
  std::string characters;
  for (size_t i = 0; i < contents.size(); ++i) {
    if (contents[i] != '\\') {
      characters += contents[i];
      continue;
    }
    const std::string_view code = contents.substr(++i, 2);
    const char* const end = code.data() + code.size();
    if (uint8_t byte = 0; code.size() == 2 && std::from_chars(&code[0], end, byte, 16).ptr == end) {
      characters += static_cast<char>(byte);
      ++i;
    } else {
      const size_t known = std::string_view("\"\\nt").find(code[0]);
      require(known != std::string_view::npos, "this string has an unknown escape");
      characters += "\"\\\n\t"[known];
    }
  }
  return characters;
}

std::string LineCounter::place(size_t position) {
  for (; position_ < position; ++position_) {
    const char c = text_[position_];
    const bool ends_pair = c == '\n' && position_ > 0 && text_[position_ - 1] == '\r';
    const bool continues_character = (c & 0xC0) == 0x80;  // of UTF-8
    if (ends_pair || continues_character) continue;
    line_ += is_line_end(c) ? 1 : 0;
    column_ = is_line_end(c) ? 1 : column_ + 1;
  }
  return fmt::format("line {}, column {}", line_, column_);
}

}  // namespace pronghorn::stablehlo::text
