#pragma once

#include <cstdint>
#include <vector>

#include "base/hash_map.h"
#include "graph/graph.h"

namespace pronghorn::schedule {

// Chooses how temporaries lie in memory. The choice follows from a value's shape wherever it can,
// so that the nests on both sides of a temporary agree on which axis their vectors run along.
class Layouts {
 public:
  Dims strides(const graph::Function& function, graph::Value value);

 private:
  struct Wishes {
    uint64_t outer_axes = 0;  // a mask of the axes that should not move innermost
    graph::Value only_user = 0;
    uint32_t uses = 0;
  };

  const std::vector<Wishes>& wishes(const graph::Function& function);

  HashMap<const graph::Function*, std::vector<Wishes>> wishes_;
};

}  // namespace pronghorn::schedule
