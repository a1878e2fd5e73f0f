#include "runtime/memory_budget.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "base/error.h"
#include "runtime/machine.h"

namespace pronghorn::runtime {
namespace {

constexpr std::string_view kPrefixes = "KMGTPE";

int64_t parse_limit(const char* text) {
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  double bytes = 0;
  std::string unit;
  stream >> bytes >> unit >> std::ws;
  for (char& letter : unit) letter = static_cast<char>(std::toupper(letter & 0xFF));
  if (const size_t prefix = kPrefixes.find(unit[0]); prefix != std::string_view::npos) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit[1] == 'I' ? 2 : 1);
  }
  require(stream.eof() && (unit.empty() || unit == "B") && bytes >= 1,
          "PRONGHORN_MEMORY_LIMIT is '{}'; use a size such as 512M or 1.5G", text);
  return static_cast<int64_t>(std::min(bytes, 0x1p60));
}

}  // namespace

MemoryBudget::MemoryBudget() {
  const char* stated = std::getenv("PRONGHORN_MEMORY_LIMIT");
  is_stated_ = stated != nullptr;
  limit_ = is_stated_ ? parse_limit(stated) : machine_memory().total;
}

int64_t MemoryBudget::available() const {
  return is_stated_ ? limit_ : std::max<int64_t>(machine_memory().available - 2 * kStep, 0);
}

bool MemoryBudget::admits_growth(int64_t bytes) {
  if (unasked_growth_ + bytes < kStep) {
    unasked_growth_ += bytes;
    return true;
  }
  if (bytes > available()) return false;
  unasked_growth_ = 0;
  return true;
}

void MemoryBudget::require_available(int64_t bytes, int64_t cached) const {
  const int64_t free = available() + cached;
  if (bytes <= free) return;
  refuse_memory(bytes, fmt::format("only {} of the {} that this process may use is free",
                                   size_text(free), size_text(limit_)));
}

void MemoryBudget::refuse_past_limit(int64_t bytes, int64_t in_use) const {
  refuse_memory(bytes,
                fmt::format("{} {}, and arrays already hold {}",
                            is_stated_ ? "PRONGHORN_MEMORY_LIMIT is" : "this process may use",
                            size_text(limit_), size_text(in_use)));
}

void refuse_memory(int64_t bytes, std::string_view reason) {
  fail(Code::kResourceExhausted, "Out of memory allocating {} bytes ({}): {}", bytes,
       size_text(bytes), reason);
}

std::string size_text(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const int power = std::ilogb(static_cast<double>(bytes)) / 10;
  return fmt::format("{:.1f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * power),
                     kPrefixes[power - 1]);
}

}  // namespace pronghorn::runtime
