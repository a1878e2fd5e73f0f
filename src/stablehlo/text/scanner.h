#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace pronghorn::stablehlo::text {

// Reads MLIR's tokens on demand, since what `0x2xf32` holds depends on where it stands. It always
// rests at the start of a token, and an error is reported at the place where it rests.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { advance(0); }

  size_t position() const { return position_; }
  void seek(size_t position) { position_ = position; }
  std::string_view since(size_t start) const { return text_.substr(start, position_ - start); }
  bool done() const { return position_ == text_.size(); }
  char peek() const { return at(position_); }
  bool peeks_digit() const { return peek() >= '0' && peek() <= '9'; }

  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);

  // Empty if the next token is no word.
  std::string_view peek_word() const;
  bool accept_word(std::string_view wanted);
  void expect_word(std::string_view wanted);
  std::string_view word();
  // Reads `key =`.
  bool accept_key(std::string_view key);
  void expect_key(std::string_view key);

  // What follows one of `%`, `#`, `!`, `^` and `@`.
  std::string_view name(char sigil);
  // What is between the quotes, with its escapes.
  std::string_view quoted();
  // The spelling of a number or a boolean.
  std::string_view literal();
  // In decimal.
  int64_t integer();

  // Calls `item` for each of the items between the brackets, which commas separate.
  void list(std::string_view open, std::string_view close, absl::FunctionRef<void()> item);
  // Skips from an opening bracket to just past its partner.
  void skip_group();
  // Skips one character, or one string.
  void skip();

  [[noreturn]] void expected(std::string_view what) const;

  // Counts one level of nesting while it lives.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

 private:
  char at(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  // Returns the next `size` characters, and moves past them and any space and comments.
  std::string_view advance(size_t size);

  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
};

// The characters that the contents of a string literal stand for.
std::string unescape(std::string_view contents);

// Turns rising positions into places, as in "line 3, column 5".
class LineCounter {
 public:
  explicit LineCounter(std::string_view text) : text_(text) {}
  std::string place(size_t position);

 private:
  std::string_view text_;
  size_t position_ = 0;
  int64_t line_ = 1;
  int64_t column_ = 1;
};

}  // namespace pronghorn::stablehlo::text
