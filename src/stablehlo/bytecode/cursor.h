#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace pronghorn::stablehlo::bytecode {

[[noreturn]] inline void malformed(std::string_view problem) {
  fail(Code::kInvalidArgument, "malformed StableHLO bytecode: {}", problem);
}

// Reads MLIR bytecode's primitives, and throws where that would pass the end.
class Cursor {
 public:
  struct Flagged {
    uint64_t value;
    bool flag;
  };

  explicit Cursor(std::string_view bytes = {}) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) malformed("it ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint8_t byte() { return static_cast<uint8_t>(bytes(1)[0]); }

  // The first byte's trailing zeros count the further bytes.
  uint64_t varint() {
    const uint8_t first = byte();
    if ((first & 1) != 0) return first >> 1;
    const int further = std::countr_zero(first);
    uint64_t value = 0;
    std::memcpy(&value, bytes(further).data(), further);
    return first == 0 ? value : (value << 8 | first) >> (further + 1);
  }

  Flagged flagged() {
    const uint64_t both = varint();
    return {both >> 1, (both & 1) != 0};
  }

  int64_t signed_varint() {
    const auto [magnitude, negative] = flagged();
    return static_cast<int64_t>(negative ? ~magnitude : magnitude);
  }

  // A number of items that follow, each of at least one byte, so that it is safe to allocate.
  size_t count() { return bounded(varint()); }
  size_t bounded(uint64_t count) const {
    if (count > rest_.size()) malformed("a count exceeds the bytes that are left");
    return count;
  }

  std::string_view blob() { return bytes(varint()); }

 private:
  std::string_view rest_;
};

// The entry of `table` that the bytecode refers to.
template <typename Table>
auto& lookup(Table& table, uint64_t index) {
  if (index >= table.size()) malformed("an index is past the end of its table");
  return table[index];
}

}  // namespace pronghorn::stablehlo::bytecode
