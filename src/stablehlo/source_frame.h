#pragma once

#include <cstdint>
#include <string_view>

namespace pronghorn::stablehlo {

// One frame of the traceback that a location holds. An operation is blamed on the innermost frame
// of the highest origin, which is where the user would look.
struct SourceFrame {
  enum class Origin : uint8_t { kUnknown, kPackage, kUser };

  static SourceFrame at(std::string_view file, int64_t line) {
    // Both site-packages and dist-packages.
    const bool is_installed = file.find("-packages/") != std::string_view::npos;
    return {is_installed ? Origin::kPackage : Origin::kUser, file, line};
  }

  // Frames are offered innermost first.
  void consider(const SourceFrame& outer) {
    if (outer.origin > origin) *this = outer;
  }

  Origin origin = Origin::kUnknown;
  std::string_view file;
  int64_t line = 0;
};

}  // namespace pronghorn::stablehlo
