#include "plugin/array_format.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/layout.h"
#include "stablehlo/limits.h"

namespace pronghorn::plugin {
namespace {

// By PJRT's number.
constexpr auto kElementTypes = [] {
  using enum DType;
  constexpr std::nullopt_t kNone = std::nullopt;
  // clang-format off
  return std::to_array<std::optional<DType>>({
      kNone, kBool, kS8, kS16, kS32, kS64, kU8, kU16, kU32, kU64, kF16, kF32, kF64, kBF16, kC64,
      kC128, kF8E5M2, kF8E4M3FN, kF8E4M3B11FNUZ, kF8E5M2FNUZ, kF8E4M3FNUZ, kS4, kU4, kNone, kS2,
      kU2, kF8E4M3, kF8E3M4, kF8E8M0FNU, kF4E2M1FN});
  // clang-format on
}();

constexpr auto kNumberOfDType = [] {
  std::array<abi::ElementType, kDTypes.size()> numbers{};
  for (size_t i = 0; i < kElementTypes.size(); ++i) {
    if (kElementTypes[i]) numbers[static_cast<size_t>(*kElementTypes[i])] = abi::ElementType(i);
  }
  return numbers;
}();

DType to_dtype(abi::ElementType type) {
  const auto number = static_cast<size_t>(type);
  require(number < kElementTypes.size() && kElementTypes[number],
          "PJRT element type {} is not supported", static_cast<int>(type));
  return *kElementTypes[number];
}

void require_addressable(const ArrayType& type) {
  int64_t bytes = byte_width(type.dtype);
  for (const int64_t extent : type.shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      fail(Code::kInvalidArgument, "no array can have the shape {}", to_string(type));
    }
  }
}

void apply_layout(const abi::MemoryLayout& layout, ArrayFormat& format) {
  Dims& order = format.minor_to_major;
  if (layout.type == abi::MemoryLayout::Type::kTiled) {
    const Dims wanted(layout.tiled.minor_to_major.begin(), layout.tiled.minor_to_major.end());
    require(std::ranges::is_permutation(wanted, order), "the layout {} does not order {} axes",
            to_string(wanted), order.size());
    order = wanted;
    const int64_t* next = layout.tiled.tile_dims;
    for (const size_t rank : layout.tiled.tile_ranks) {
      require(next != nullptr, "the tiles' dimensions are null");
      format.tiles.emplace_back(next, next + rank);
      next += rank;
    }
    laid_out_bytes(format);
    return;
  }
  require(layout.type == abi::MemoryLayout::Type::kStrides, "there is no layout type {}",
          static_cast<int>(layout.type));
  const std::span<const int64_t> strides = layout.strides.bytes;
  require(strides.size() == order.size(), "{} strides for {} axes", strides.size(), order.size());
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(strides[axis], -axis); });
  if (!has_strides(format, strides)) {
    fail(Code::kUnimplemented, "the byte strides {} are not those of a dense {}",
         to_string(strides), to_string(format.type));
  }
}

}  // namespace

ArrayFormat to_format(const abi::Shape& shape) {
  if (shape.type == abi::ElementType::kToken) {
    return {.type = {DType::kBool, {0}}, .minor_to_major = {0}, .is_token = true};
  }
  require(shape.dims.data != nullptr || shape.dims.size == 0, "the dimensions are null");
  require(shape.dims.size <= stablehlo::kMaxRank, "an array has rank {}, and the limit is {}",
          shape.dims.size, stablehlo::kMaxRank);
  ArrayFormat format = {.type = {to_dtype(shape.type), {shape.dims.begin(), shape.dims.end()}},
                        .minor_to_major = row_major_layout(static_cast<int64_t>(shape.dims.size))};
  require_addressable(format.type);
  if (shape.layout != nullptr) apply_layout(*shape.layout, format);
  return format;
}

abi::ElementType element_type(const ArrayFormat& format) {
  if (format.is_token) return abi::ElementType::kToken;
  return kNumberOfDType[static_cast<size_t>(format.type.dtype)];
}

std::span<const int64_t> dimensions(const ArrayFormat& format) {
  return {format.type.shape.data(), format.is_token ? 0 : format.type.shape.size()};
}

Dims byte_strides(const ArrayFormat& format) {
  Dims strides(format.type.shape.size());
  int64_t stride = byte_width(format.type.dtype);
  for (const int64_t axis : format.minor_to_major) {
    strides[axis] = stride;
    stride *= format.type.shape[axis];
  }
  return strides;
}

bool has_strides(const ArrayFormat& format, std::span<const int64_t> strides) {
  if (format.type.size() == 0) return true;
  const Dims dense = byte_strides(format);
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (format.type.shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

Layout::Layout(const ArrayFormat& format) : text(layout_text(format)) {}

}  // namespace pronghorn::plugin
