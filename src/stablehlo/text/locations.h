#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "stablehlo/source_frame.h"
#include "stablehlo/syntax.h"
#include "stablehlo/text/scanner.h"

namespace pronghorn::stablehlo::text {

// Gives each operation the line of the user's source that its `loc(...)` names, or else its own
// place in the text. Aliases of locations follow their uses, so that waits for the end.
class Locations {
 public:
  explicit Locations(Scanner& scanner) : scanner_(scanner) {}

  // A provisional location, for the operation that starts here.
  uint32_t start_operation();
  // Reads the `loc(...)` that may end it.
  void end_operation(uint32_t provisional);
  // Skips a `loc(...)` if there is one.
  bool skip();
  // Reads a `loc(...)` if there is one.
  bool define_alias(std::string_view name);

  // Replaces the provisional locations.
  void resolve(std::string_view text, Program& program);

 private:
  struct Site {
    size_t start = 0;
    std::optional<size_t> annotation;
  };

  SourceFrame best_frame();

  Scanner& scanner_;
  std::vector<Site> sites_ = {{}};  // by provisional location
  HashMap<std::string_view, SourceFrame> aliases_;
};

}  // namespace pronghorn::stablehlo::text
