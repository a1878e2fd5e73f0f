#include "runtime/source_map.h"

#include <algorithm>

namespace pronghorn::runtime {

std::string SourceMap::name_of(const Step& step) const {
  if (step.location == 0) return step.label;
  const std::string& line = locations[step.location].line;
  std::string text = step.label + " " + line.substr(line.rfind('/') + 1);
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace pronghorn::runtime
