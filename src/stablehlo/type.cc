#include "stablehlo/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/primitive.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

const Type& extent_type() {
  static const Type* const kType = new Type{.kind = Type::Kind::kArray, .array = {DType::kS32, {}}};
  return *kType;
}

bool is_same_leaf(const Type* a, const Type* b) {
  const bool is_quantized = a->quantization != nullptr && b->quantization != nullptr;
  return a->kind == b->kind && a->array == b->array && a->bounded_axes == b->bounded_axes &&
         (is_quantized ? *a->quantization == *b->quantization : a->quantization == b->quantization);
}

}  // namespace

Type Type::complex(const Type& part) {
  const DType dtype = part.array.dtype;
  if (part.kind != Kind::kElement || (dtype != DType::kF32 && dtype != DType::kF64)) {
    return unsupported("complex numbers other than of f32 and f64");
  }
  return element(result_dtype(Primitive::kComplex, dtype));
}

Type Type::quantized(const Type& stored, const Type& expressed, Quantization quantization) {
  const DType dtype = stored.array.dtype;
  if (stored.kind != Kind::kElement || !is_integer(dtype) || bit_width(dtype) > 32 ||
      expressed.kind != Kind::kElement || !is_float(expressed.array.dtype)) {
    return unsupported("quantized types other than floats held in integers of up to 32 bits");
  }
  require(Scalar::lowest(dtype).to_int() <= quantization.lowest &&
              quantization.lowest < quantization.highest &&
              quantization.highest <= Scalar::highest(dtype).to_int(),
          "a quantized type's range does not fit {}", name(dtype));
  require(quantization.scales.size() == quantization.zero_points.size() &&
              std::ranges::all_of(quantization.scales,
                                  [](double scale) { return scale > 0 && std::isfinite(scale); }),
          "a quantized type needs a positive, finite scale for each zero point");
  quantization.expressed = expressed.array.dtype;
  Type type = stored;
  type.quantization = std::make_shared<const Quantization>(std::move(quantization));
  return type;
}

Type Type::tensor(const Type& element, Dims shape, const Dims& bounds) {
  if (element.kind == Kind::kUnsupported) return element;
  require(element.kind == Kind::kElement, "a tensor's elements must be numbers");
  require(shape.size() <= kMaxRank, "an array has rank {}, and the limit is {}", shape.size(),
          kMaxRank);
  require(bounds.empty() || bounds.size() == shape.size(), "an array of rank {} has {} bounds",
          shape.size(), bounds.size());
  Type type = {.kind = Kind::kArray, .quantization = element.quantization};
  for (size_t axis = 0; axis < bounds.size(); ++axis) {
    if (bounds[axis] == kDynamic) continue;
    require(shape[axis] == kDynamic, "axis {} has both an extent and a bound", axis);
    require(bounds[axis] <= INT32_MAX, "the bound {} does not fit 32 bits", bounds[axis]);
    shape[axis] = bounds[axis];
    type.bounded_axes.push_back(static_cast<int64_t>(axis));
  }
  if (contains(shape, kDynamic)) {
    if (!type.bounded_axes.empty()) return unsupported("arrays with bounded and unbounded axes");
    type.kind = Kind::kUnshaped;
  }
  type.array = {element.array.dtype, shape};
  std::ranges::replace(shape, kDynamic, 1);
  check_shape(shape);
  return type;
}

Type Type::tuple(std::span<const Type* const> members) {
  Type tuple = {.kind = Kind::kTuple, .members = {members.begin(), members.end()}};
  for (const Type* member : members) {
    for (const Type* leaf : member->leaves()) tuple.flattened.push_back(leaf);
    require(tuple.flattened.size() <= kMaxLeaves, "a tuple holds more than {} arrays", kMaxLeaves);
  }
  return tuple;
}

absl::InlinedVector<const Type*, 1> Type::leaves() const {
  if (kind == Kind::kTuple) return {flattened.begin(), flattened.end()};
  absl::InlinedVector<const Type*, 1> all = {this};
  if (!bounded_axes.empty()) all.resize(leaf_count(), &extent_type());
  return all;
}

const ArrayType& Type::as_array() const {
  if (kind == Kind::kUnsupported) fail(Code::kUnimplemented, "{} are not supported", what);
  if (kind == Kind::kUnshaped) {
    fail(Code::kUnimplemented, "the dynamic shape of {} has no bound and cannot be worked out",
         to_string(*this));
  }
  require(kind == Kind::kArray || kind == Kind::kToken, "expected a tensor type");
  return array;
}

bool Type::admits(const ArrayType& actual) const {
  if (kind != Kind::kUnshaped) return kind == Kind::kForeign || actual == as_array();
  return actual.dtype == array.dtype &&
         std::ranges::equal(array.shape, actual.shape, [](int64_t declared, int64_t extent) {
           return declared == kDynamic || declared == extent;
         });
}

bool operator==(const Type& a, const Type& b) {
  return &a == &b || (a.kind == b.kind && std::ranges::equal(a.leaves(), b.leaves(), is_same_leaf));
}

std::string to_string(const Type& type) {
  switch (type.kind) {
    case Type::Kind::kElement: return std::string(name(type.array.dtype));
    case Type::Kind::kToken: return "token";
    case Type::Kind::kTuple: return fmt::format("a tuple of {}", type.members.size());
    case Type::Kind::kUnsupported:
    case Type::Kind::kForeign: return "another type";
    case Type::Kind::kArray:
    case Type::Kind::kUnshaped: break;
  }
  std::vector<std::string> extents;
  for (int64_t extent : type.array.shape) {
    const char* bound = contains(type.bounded_axes, std::ssize(extents)) ? "<=" : "";
    extents.push_back(extent == kDynamic ? "?" : fmt::format("{}{}", bound, extent));
  }
  return fmt::format("{}{}[{}]", type.quantization != nullptr ? "quantized " : "",
                     name(type.array.dtype), fmt::join(extents, ","));
}

void check_shape(std::span<const int64_t> shape) {
  int64_t size = 1;
  for (int64_t extent : shape) {
    require(extent >= 0, "an array has the negative extent {}", extent);
    if (extent > kMaxElements / size) {
      fail(Code::kResourceExhausted, "an array of shape {} is over the limit of {} elements",
           to_string(shape), kMaxElements);
    }
    size *= std::max<int64_t>(extent, 1);
  }
}

void check_axes(std::string_view what, std::span<const int64_t> axes, int64_t rank) {
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] < 0 || axes[i] >= rank || contains(axes.first(i), axes[i])) {
      fail(Code::kInvalidArgument, "{} {} must be distinct axes of an array of rank {}", what,
           to_string(axes), rank);
    }
  }
}

}  // namespace pronghorn::stablehlo
