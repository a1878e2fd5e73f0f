#pragma once

#include <vector>

#include "base/target.h"
#include "loops/nest.h"

namespace pronghorn::loops {

// A nest that copies from its first array, which is `source` of the nest that it serves, into its
// others, which were appended to that nest's.
struct Repacking {
  Nest nest;
  uint32_t source;
};

// Where the lanes of a load would be far apart, and each element is read many times, makes the nest
// read a copy in which they are adjacent. Returns the nests that must run first.
std::vector<Repacking> repack_loads(Nest& nest, const Target& target);

}  // namespace pronghorn::loops
