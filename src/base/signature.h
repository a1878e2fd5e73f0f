#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"

namespace pronghorn {

// A program runs once for each partition of each replica.
struct DeviceCounts {
  int64_t replicas = 1;
  int64_t partitions = 1;

  int64_t total() const { return replicas * partitions; }
  bool operator==(const DeviceCounts&) const = default;
};

// Which piece of an array each partition holds.
struct Division {
  Dims pieces;          // along each axis
  int64_t addends = 1;  // how many partitions hold terms of one piece, which is their sum
  // In row-major order of piece, then copy, then addend. Empty if each has the whole array.
  Dims partitions;
};

// A program's parameters and results as its caller sees them on each device.
struct Signature {
  struct Array {
    ArrayType type;       // a token is bool[0]
    Dims minor_to_major;  // of the dense layout
    bool is_token = false;
    std::string memory_kind;  // empty for the default
    Division division;
    // Axes whose extent in `type` is only a bound. For each array that has some, a further s32
    // array at the end of the same list holds their extents.
    Dims dynamic_axes;
    // Of the layout, as XLA defines them. They apply when an array is transferred, not in a
    // program.
    std::vector<Dims> tiles;
    bool is_packed = false;  // whether elements of under eight bits share bytes in that layout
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
  DeviceCounts devices;
  bool communicates = false;    // whether its devices wait for each other
  bool waits_for_host = false;  // whether it holds an infeed or a recv
};

// Keeps each result's alias if it fits, and gives the other donated parameters to results that do.
void assign_donations(Signature& signature);

}  // namespace pronghorn
