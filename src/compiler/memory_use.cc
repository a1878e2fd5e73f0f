#include "compiler/memory_use.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "runtime/memory_budget.h"

namespace pronghorn {
namespace {

constexpr int kValuesListed = 5;
// Sums stop here, far past any machine and short of overflow.
constexpr int64_t kVast = int64_t{1} << 61;

}  // namespace

int64_t working_bytes(const Signature& signature, const runtime::CallTable& table) {
  int64_t bytes = 0;
  for (const auto& callee : std::span(table.procedures).first(table.procedures.size() - 1)) {
    bytes = std::max(bytes, callee.arena_bytes);
  }
  bytes += table.procedures.back().arena_bytes;
  for (const Signature::Result& result : signature.results) {
    if (!result.aliased_parameter) bytes = std::min(bytes + result.type.bytes(), kVast);
  }
  return bytes;
}

std::string largest_values(const runtime::SourceMap& sources) {
  std::map<std::tuple<int64_t, std::string, std::string_view>, int64_t, std::greater<>> counts;
  for (const runtime::SourceMap::Step& step : sources.steps) {
    for (const runtime::SourceMap::Stored& value : step.stored) {
      ++counts[{value.type.bytes(), to_string(value.type), sources.locations[value.location].line}];
    }
  }
  std::string text;
  for (int listed = 0; const auto& [value, count] : counts) {
    const auto& [bytes, type, line] = value;
    text += fmt::format("\n  {:>10}  {} at {}", runtime::size_text(bytes), type, line);
    if (count > 1) text += fmt::format(", {} times", count);
    if (++listed == kValuesListed) break;
  }
  return text;
}

}  // namespace pronghorn
