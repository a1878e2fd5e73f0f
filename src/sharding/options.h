#pragma once

#include <vector>

#include "base/signature.h"

namespace pronghorn::sharding {

// What the caller says about devices when it compiles.
struct Options {
  DeviceCounts devices;
  // Whether the compiler may choose how each parameter or result is divided, where the program does
  // not say; otherwise it is whole on every device. One flag stands for all, and none for false.
  std::vector<bool> free_parameters;
  std::vector<bool> free_results;
};

}  // namespace pronghorn::sharding
