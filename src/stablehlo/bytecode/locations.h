#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "stablehlo/bytecode/container.h"
#include "stablehlo/source_frame.h"

namespace pronghorn::stablehlo::bytecode {

// Reduces a location, which is often a whole Python traceback, to one line.
class Locations {
 public:
  // Appends each distinct line to `lines`, whose first entry stands for an unknown one.
  Locations(const Container& container, std::vector<std::string>& lines);

  // The index in `lines` for a location attribute.
  uint32_t resolve(uint64_t attribute);

 private:
  SourceFrame best_frame(uint64_t attribute, int depth);
  SourceFrame decode(Cursor cursor, int depth);
  SourceFrame frame(uint64_t file_attribute, uint64_t line) const;

  const Container& container_;
  std::vector<std::string>& lines_;
  std::vector<std::optional<SourceFrame>> frames_;  // by attribute
  // The bytecode holds each file's name once, so its address will do.
  HashMap<std::pair<const void*, int64_t>, uint32_t> line_indices_;
};

}  // namespace pronghorn::stablehlo::bytecode
