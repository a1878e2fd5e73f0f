#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.h"

// Types as a program declares them.
namespace pronghorn::stablehlo {

// An extent that is written as `?`, or the bound of an axis that has none.
inline constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

// A stored integer q stands for (q - zero_point) * scale.
struct Quantization {
  DType expressed = DType::kF32;
  int64_t lowest = 0;  // of the stored integers
  int64_t highest = 0;
  std::optional<int64_t> axis;  // along which the parameters vary; without it there is one of each
  std::vector<double> scales;
  std::vector<int64_t> zero_points;
  bool operator==(const Quantization&) const = default;
};

struct Type {
  enum class Kind : uint8_t {
    kElement,
    kArray,
    kUnshaped,  // an array with an extent that is neither given nor bounded
    kToken,
    kTuple,
    kUnsupported,
    kForeign
  };

  static Type element(DType dtype) { return {.kind = Kind::kElement, .array = {dtype, {}}}; }
  static Type complex(const Type& part);
  static Type quantized(const Type& stored, const Type& expressed, Quantization quantization);
  static Type token() { return {.kind = Kind::kToken, .array = {DType::kBool, {0}}}; }
  static Type tensor(const Type& element, Dims shape, const Dims& bounds = {});
  static Type tuple(std::span<const Type* const> members);
  // A type that is refused only if a value needs it. `what` completes "... are not supported".
  static Type unsupported(std::string_view what) { return {.what = what}; }

  // Of another dialect. It marks an array on its way through a sharding annotation.
  static Type foreign() { return {.kind = Kind::kForeign}; }

  // The arrays and tokens that a value of this type consists of. An array with bounded axes is
  // followed by an s32 scalar for the extent of each.
  absl::InlinedVector<const Type*, 1> leaves() const;
  size_t leaf_count() const {
    return kind == Kind::kTuple ? flattened.size() : 1 + bounded_axes.size();
  }
  // Throws unless this is a token or an array of known shape.
  const ArrayType& as_array() const;
  // Whether a leaf of this type may hold such an array.
  bool admits(const ArrayType& actual) const;

  Kind kind = Kind::kUnsupported;
  ArrayType array;    // as it is stored
  Dims bounded_axes;  // whose extents in `array` are only their bounds
  std::shared_ptr<const Quantization> quantization;
  std::vector<const Type*> members;    // of a tuple
  std::vector<const Type*> flattened;  // of a tuple
  std::string_view what;
};

// Whether they consist of the same arrays.
bool operator==(const Type& a, const Type& b);
// As in `f32[2,<=3,?]`.
std::string to_string(const Type& type);
using pronghorn::to_string;

// Throws unless an array of this shape is within the limits.
void check_shape(std::span<const int64_t> shape);
// Throws unless `axes` are distinct and below `rank`.
void check_axes(std::string_view what, std::span<const int64_t> axes, int64_t rank);

}  // namespace pronghorn::stablehlo
