#pragma once

#include <cstdint>

// The values of StableHLO's enumerated attributes, numbered as in VHLO.
namespace pronghorn::stablehlo {

// NOLINTBEGIN(performance-enum-size): a program may hold any number in their place.
enum class ComparisonDirection : int64_t { kEq, kNe, kGe, kGt, kLe, kLt };
enum class ComparisonType : int64_t { kNone, kFloat, kTotalOrder, kSigned, kUnsigned };
enum class RngAlgorithm : int64_t { kDefault, kThreefry, kPhilox };
enum class RngDistribution : int64_t { kUniform = 1, kNormal };
enum class Transpose : int64_t { kNone = 1, kTranspose, kAdjoint };
// NOLINTEND(performance-enum-size)

}  // namespace pronghorn::stablehlo
