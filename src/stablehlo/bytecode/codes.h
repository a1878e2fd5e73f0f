#pragma once

#include <cstdint>

// The numbers with which each dialect begins an attribute or a type; only those that we decode.
namespace pronghorn::stablehlo::bytecode {

enum class BuiltinAttribute : uint64_t {
  kArray = 0,
  kDictionary = 1,
  kString = 2,
  kSymbol = 4,
  kInteger = 8,
  kCallSiteLocation = 10,
  kPointLocation = 11,
  kFusedLocation = 12,
  kAnnotatedFusedLocation = 13,
  kNamedLocation = 14,
  kRangeLocation = 22,
};

enum class VhloAttribute : uint64_t {
  kArray = 1,
  kBoolean = 2,
  kComparisonDirection = 3,
  kComparisonType = 4,
  kApiVersion = 5,
  kDictionary = 6,
  kFftType = 7,
  kFloat = 8,
  kInteger = 9,
  kOutputOperandAlias = 10,
  kRngAlgorithm = 12,
  kRngDistribution = 13,
  kString = 14,
  kTensor = 15,
  kTranspose = 16,
  kBounds = 18,
  kSubAxis = 21,
  kAxisReference = 22,
  kMeshGroups = 23,
  kMeshAxis = 24,
  kMesh = 25,
};

enum class ShardyAttribute : uint64_t {
  kManualAxes = 0,
  kMeshAxis = 1,
  kMesh = 2,
  kSubAxis = 3,
  kAxisReference = 4,
  kDimensionSharding = 5,
  kSharding = 6,
  kShardings = 7,
  kAxisFactors = 8,
  kArrayFactors = 9,
  kShardingRule = 10,
  kUnreducedSharding = 15,
  kUnreducedShardings = 16,
};

inline constexpr uint64_t kBuiltinIntegerType = 0;

enum class VhloType : uint64_t {
  kComplex = 1,
  kTensor = 20,
  kBoundedTensor = 21,
  kToken = 22,
  kTuple = 23,
  kQuantized = 24,
  kUnrankedTensor = 25,
  kQuantizedPerAxis = 30,
  kFloat6E2M3 = 38,
  kFloat6E3M2 = 39,
  kBuffer = 41,
  kFloat8E5M3FNU = 43,
};

}  // namespace pronghorn::stablehlo::bytecode
