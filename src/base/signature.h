#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"

namespace pronghorn {

// A program's parameters and results as its caller sees them.
struct Signature {
  struct Array {
    ArrayType type;       // a token is bool[0]
    Dims minor_to_major;  // of the dense layout
    bool is_token = false;
    std::string memory_kind;  // empty for the default
  };
  struct Parameter : Array {
    bool donated = false;
  };
  struct Result : Array {
    // The donated parameter whose memory this result overwrites. The caller passes one address for
    // both, holding the parameter's value.
    std::optional<int64_t> aliased_parameter;
  };

  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Result> results;
};

}  // namespace pronghorn
