#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {

// One frame of the traceback that a location holds. An operation is blamed on the innermost frame
// of the highest origin, which is where the user would look.
struct SourceFrame {
  enum class Origin : uint8_t { kUnknown, kPackage, kUser };

  static SourceFrame at(std::string_view file, int64_t line) {
    // Both site-packages and dist-packages.
    const bool is_installed = file.find("-packages/") != std::string_view::npos;
    return {is_installed ? Origin::kPackage : Origin::kUser, last_of(file), line};
  }

  // JAX names an operation by its scopes and its primitive, as in `jit(f)/layer/add`. The names of
  // frames have no slash.
  static SourceFrame named(std::string_view name) {
    name = last_of(name);
    const size_t slash = name.rfind('/');
    return {.scope = name.substr(0, slash == std::string_view::npos ? 0 : slash)};
  }

  // Frames are offered innermost first, and the first scope stays.
  void consider(const SourceFrame& outer) {
    const std::string_view kept = scope.empty() ? outer.scope : scope;
    if (outer.origin > origin) *this = outer;
    scope = kept;
  }

  Origin origin = Origin::kUnknown;
  std::string_view file;
  int64_t line = 0;
  std::string_view scope;

 private:
  // Cutting at a slash splits no character or escape.
  static std::string_view last_of(std::string_view name) {
    if (name.size() <= kMaxSourceName) return name;
    return name.substr(std::min(name.find('/', name.size() - kMaxSourceName), name.size()));
  }
};

}  // namespace pronghorn::stablehlo
