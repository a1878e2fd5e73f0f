#pragma once

#include <string>

namespace pronghorn {

// Where in the user's program an operation came from.
struct SourceLocation {
  std::string line = "unknown location";  // or as in `/home/me/train.py:12`
  // As in `jit(step)/encoder/attention`, from the function that holds the operation inwards.
  std::string scope;
};

}  // namespace pronghorn
