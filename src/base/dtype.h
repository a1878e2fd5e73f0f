#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pronghorn {

enum class DType : uint8_t {
  // clang-format off
  kBool,
  kS2, kS4, kS8, kS16, kS32, kS64,
  kU2, kU4, kU8, kU16, kU32, kU64,
  kF4E2M1FN, kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ,
  kF8E8M0FNU, kF16, kBF16, kF32, kF64,
  kC64, kC128,
  // clang-format on
};

// Bit flags, so that a set of kinds is a mask.
enum Kind : uint8_t { kBoolean = 1, kSigned = 2, kUnsigned = 4, kFloat = 8, kComplexFloat = 16 };

struct DTypeInfo {
  std::string_view name;
  Kind kind;
  int bits;
  int exponent_bits = 0;
  int mantissa_bits = 0;
};

inline constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {"bool", kBoolean, 1},
    {"s2", kSigned, 2},
    {"s4", kSigned, 4},
    {"s8", kSigned, 8},
    {"s16", kSigned, 16},
    {"s32", kSigned, 32},
    {"s64", kSigned, 64},
    {"u2", kUnsigned, 2},
    {"u4", kUnsigned, 4},
    {"u8", kUnsigned, 8},
    {"u16", kUnsigned, 16},
    {"u32", kUnsigned, 32},
    {"u64", kUnsigned, 64},
    {"f4e2m1fn", kFloat, 4, 2, 1},
    {"f8e3m4", kFloat, 8, 3, 4},
    {"f8e4m3", kFloat, 8, 4, 3},
    {"f8e4m3fn", kFloat, 8, 4, 3},
    {"f8e4m3fnuz", kFloat, 8, 4, 3},
    {"f8e4m3b11fnuz", kFloat, 8, 4, 3},
    {"f8e5m2", kFloat, 8, 5, 2},
    {"f8e5m2fnuz", kFloat, 8, 5, 2},
    {"f8e8m0fnu", kFloat, 8, 8, 0},
    {"f16", kFloat, 16, 5, 10},
    {"bf16", kFloat, 16, 8, 7},
    {"f32", kFloat, 32, 8, 23},
    {"f64", kFloat, 64, 11, 52},
    {"c64", kComplexFloat, 64},
    {"c128", kComplexFloat, 128},
});

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr std::string_view name(DType dtype) { return info(dtype).name; }
constexpr int bit_width(DType dtype) { return info(dtype).bits; }
// An element of under eight bits takes the low bits of a byte, and the rest are zero.
constexpr int byte_width(DType dtype) { return (bit_width(dtype) + 7) / 8; }

constexpr bool is_signed(DType dtype) { return info(dtype).kind == kSigned; }
constexpr bool is_unsigned(DType dtype) { return info(dtype).kind == kUnsigned; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_float(DType dtype) { return info(dtype).kind == kFloat; }
constexpr bool is_complex(DType dtype) { return info(dtype).kind == kComplexFloat; }

// Whether the CPU computes in this type.
constexpr bool is_native(DType dtype) {
  return dtype == DType::kBool || dtype == DType::kF32 || dtype == DType::kF64 ||
         (is_integer(dtype) && bit_width(dtype) >= 8);
}

// The first type of this kind and width.
DType dtype_of(Kind kind, int bits);

// The type of a complex number's parts; any other type is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::kC64 ? DType::kF32 : DType::kF64;
}

}  // namespace pronghorn
