#pragma once

#include <cstddef>
#include <cstdint>

// Past these a program is refused, so that no later stage overflows an integer or the stack.
namespace pronghorn::stablehlo {

// The results of operations and the arguments of blocks, in one program.
inline constexpr int64_t kMaxValues = int64_t{1} << 21;
// NumPy's limit.
inline constexpr int64_t kMaxRank = 64;
// Of one array, counting an empty axis as 1. It also bounds each stride, padding and window.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;
// In one matrix product or convolution: about a core-month of work.
inline constexpr double kMaxProducts = 0x1p56;
// Of regions and calls together, and of attributes and types.
inline constexpr int kMaxNesting = 256;
// The arrays in one nested tuple, or the entries in one nested dictionary.
inline constexpr int64_t kMaxLeaves = int64_t{1} << 16;
// In all the calls of functions whose shapes depend on their arguments, each of which is a copy.
inline constexpr int64_t kMaxRepeatedOperations = int64_t{1} << 20;
// Of a file's path or a scope, which each location repeats. A longer one is not refused, but loses
// its start.
inline constexpr size_t kMaxSourceName = 1024;

}  // namespace pronghorn::stablehlo
