#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/hash_map.h"
#include "base/source_location.h"
#include "stablehlo/bytecode/container.h"
#include "stablehlo/source_frame.h"

namespace pronghorn::stablehlo::bytecode {

// Reduces a location, which is often a whole Python traceback, to one line and a scope.
class Locations {
 public:
  // Appends each distinct one to `table`, whose first entry stands for an unknown one.
  Locations(const Container& container, std::vector<SourceLocation>& table);

  // The index in `table` for a location attribute.
  uint32_t resolve(uint64_t attribute);

 private:
  SourceFrame best_frame(uint64_t attribute, int depth);
  SourceFrame decode(Cursor cursor, int depth);
  std::string_view text(uint64_t attribute) const;

  const Container& container_;
  std::vector<SourceLocation>& table_;
  std::vector<std::optional<SourceFrame>> frames_;  // by attribute
  // The bytecode holds each file's name once, so its address will do.
  HashMap<std::tuple<const void*, int64_t, std::string_view>, uint32_t> indices_;
};

}  // namespace pronghorn::stablehlo::bytecode
