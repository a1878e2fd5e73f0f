#pragma once

#include "loops/strategy.h"

namespace pronghorn::loops {

// Lets one loop be split between threads, or shared by nests that differ only in its length.
void make_ranged(const Nest& nest, Strategy& strategy);

}  // namespace pronghorn::loops
