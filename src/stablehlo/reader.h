#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graph/graph.h"

namespace pronghorn::stablehlo {

// The versions that read_module understands, as major, minor and patch. A client serializes its
// program at the lower of its own version and the current one.
using Version = std::array<int64_t, 3>;
inline constexpr Version kCurrentVersion = {1, 25, 0};
inline constexpr Version kMinimumVersion = {1, 0, 0};
inline constexpr Version kShardyVersion = {0, 0, 1};

// Reads a StableHLO portable artifact, or text. Throws an Error that names the op and the user's
// source line, or else a line and column of the text.
graph::Module read_module(std::string_view bytes, DeviceCounts devices = {});

}  // namespace pronghorn::stablehlo
