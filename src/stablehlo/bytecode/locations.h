#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "stablehlo/bytecode/container.h"

namespace pronghorn::stablehlo::bytecode {

// Reduces a location, which is often a whole Python traceback, to the line that the user would
// look at: the innermost outside installed packages, or else the innermost.
class Locations {
 public:
  // Appends each distinct line to `lines`, whose first entry stands for an unknown one.
  Locations(const Container& container, std::vector<std::string>& lines);

  // The index in `lines` for a location attribute.
  uint32_t resolve(uint64_t attribute);

 private:
  struct Frame {
    enum class Origin : uint8_t { kUnknown, kPackage, kUser };
    Origin origin = Origin::kUnknown;
    uint64_t file = 0;  // in the string table
    uint64_t line = 0;
  };

  Frame best_frame(uint64_t attribute, int depth);
  Frame decode(Cursor cursor, int depth);
  Frame frame(uint64_t file_attribute, uint64_t line) const;

  const Container& container_;
  std::vector<std::string>& lines_;
  std::vector<std::optional<Frame>> frames_;  // by attribute
  HashMap<std::pair<uint64_t, uint64_t>, uint32_t> line_indices_;
};

}  // namespace pronghorn::stablehlo::bytecode
