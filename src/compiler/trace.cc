#include "compiler/trace.h"

#include <fmt/core.h>

#include <cstdlib>

namespace pronghorn {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || std::string_view(value) == "0" ? "" : value;
}

}  // namespace

Trace::Trace()
    : dump_(setting("PRONGHORN_DUMP")), disabled_("," + setting("PRONGHORN_DISABLE") + ",") {}

bool Trace::is_enabled(std::string_view optimisation) const {
  return disabled_ != ",all," &&
         disabled_.find(fmt::format(",{},", optimisation)) == std::string::npos;
}

void Trace::report(std::string_view name, std::chrono::duration<double, std::milli> elapsed,
                   const std::string& text) {
  fmt::print(stderr, "== {}: {:.3f} ms\n{}", name, elapsed.count(), text);
}

}  // namespace pronghorn
