#include "maths/library.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/error.h"
#include "base/target.h"

// The functions for which definitions need SLEEF. These are its variants that are within one ulp,
// use FMA, and agree at every width.
// clang-format off
#define PRONGHORN_SLEEF_FUNCTIONS(X) \
  X(kCbrt, cbrt) X(kErf, erf) X(kSin, sin) X(kCos, cos) X(kTan, tan) \
  X(kAsin, asin) X(kAcos, acos) X(kAtan2, atan2)
#define PRONGHORN_SLEEF_VARIANTS(X, name) \
  X(name, f1, purecfma) X(name, f4, avx2128) X(name, f8, avx2) X(name, f16, avx512f) \
  X(name, d1, purecfma) X(name, d2, avx2128) X(name, d4, avx2) X(name, d8, avx512f)
// clang-format on

// Only their addresses are wanted, and sleef.h hides the widths that this file is not built for.
#define PRONGHORN_VARIANT(name, type, isa) extern "C" void Sleef_finz_##name##type##_u10##isa();
#define PRONGHORN_FUNCTION(op, name) PRONGHORN_SLEEF_VARIANTS(PRONGHORN_VARIANT, name)
PRONGHORN_SLEEF_FUNCTIONS(PRONGHORN_FUNCTION)
#undef PRONGHORN_FUNCTION
#undef PRONGHORN_VARIANT

namespace pronghorn::maths {
namespace {

using enum Primitive;
using Address = void (*)();
using Addresses = absl::flat_hash_map<std::string, Address>;
// For f32 and then f64: a scalar, and 128, 256 and 512 bits.
using Variants = std::array<Address, 8>;

// The C library's function, a lane at a time. Every wrapper takes two operands, since a caller
// that passes one only leaves a register unset.
template <auto kFunction, typename T, int kBytes>
struct ByLane {
  using Vector [[gnu::vector_size(kBytes)]] = T;

  static void apply(Vector& x, const Vector& y) {
    for (size_t i = 0; i < kBytes / sizeof(T); ++i) x[i] = kFunction(T{x[i]}, T{y[i]});
  }
  static T scalar(T x, T y) { return kFunction(x, y); }
  static Vector sse(Vector x, Vector y) { return apply(x, y), x; }
  [[gnu::target("avx")]] static Vector avx(Vector x, Vector y) { return apply(x, y), x; }
  [[gnu::target("avx512f")]] static Vector avx512(Vector x, Vector y) { return apply(x, y), x; }
};

template <typename Function>
Address address_of(Function* function) {
  return reinterpret_cast<Address>(function);
}

template <auto kFunction>
Variants by_lane() {
  return {address_of(ByLane<kFunction, float, 16>::scalar),
          address_of(ByLane<kFunction, float, 16>::sse),
          address_of(ByLane<kFunction, float, 32>::avx),
          address_of(ByLane<kFunction, float, 64>::avx512),
          address_of(ByLane<kFunction, double, 16>::scalar),
          address_of(ByLane<kFunction, double, 16>::sse),
          address_of(ByLane<kFunction, double, 32>::avx),
          address_of(ByLane<kFunction, double, 64>::avx512)};
}

std::string symbol_name(Primitive op, DType dtype, int lanes) {
  return fmt::format("pronghorn_{}_{}x{}", info(op).name, name(dtype), lanes);
}

void add(Addresses& addresses, Primitive op, const Variants& variants) {
  const Address* variant = variants.data();
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const int bits : {bit_width(dtype), 128, 256, 512}) {
      addresses[symbol_name(op, dtype, bits / bit_width(dtype))] = *variant++;
    }
  }
}

Addresses host_library() {
  Addresses addresses;
  // SLEEF's pow overflows early, and its remainder is wrong for large quotients.
  add(addresses, kPow, by_lane<[](auto x, auto y) { return std::pow(x, y); }>());
  add(addresses, kRem, by_lane<[](auto x, auto y) { return std::fmod(x, y); }>());
  if (host_target().has_fma) {
#define PRONGHORN_VARIANT(name, type, isa) Sleef_finz_##name##type##_u10##isa,
#define PRONGHORN_FUNCTION(op, name) \
  add(addresses, op, {PRONGHORN_SLEEF_VARIANTS(PRONGHORN_VARIANT, name)});
    PRONGHORN_SLEEF_FUNCTIONS(PRONGHORN_FUNCTION)
#undef PRONGHORN_FUNCTION
#undef PRONGHORN_VARIANT
    return addresses;
  }
  // Without FMA there are almost no definitions, and the C library does it all.
  add(addresses, kAtan2, by_lane<[](auto x, auto y) { return std::atan2(x, y); }>());
#define PRONGHORN_UNARY(op, name) \
  add(addresses, op, by_lane<[](auto x, auto /*y*/) { return std::name(x); }>());
  // clang-format off
  PRONGHORN_UNARY(kCbrt, cbrtl) PRONGHORN_UNARY(kExp, exp) PRONGHORN_UNARY(kExpm1, expm1)
  PRONGHORN_UNARY(kLog, log) PRONGHORN_UNARY(kLog1p, log1p) PRONGHORN_UNARY(kErf, erf)
  PRONGHORN_UNARY(kSin, sin) PRONGHORN_UNARY(kCos, cos) PRONGHORN_UNARY(kTan, tan)
  PRONGHORN_UNARY(kAsin, asin) PRONGHORN_UNARY(kAcos, acos)
  PRONGHORN_UNARY(kSinh, sinh) PRONGHORN_UNARY(kCosh, cosh) PRONGHORN_UNARY(kTanh, tanh)
  PRONGHORN_UNARY(kAsinh, asinh) PRONGHORN_UNARY(kAcosh, acosh) PRONGHORN_UNARY(kAtanh, atanh)
  // clang-format on
#undef PRONGHORN_UNARY
                          return addresses;
}

}  // namespace

std::string library_symbol(Primitive op, DType dtype, int lanes) {
  std::string symbol = symbol_name(op, dtype, lanes);
  PRONGHORN_CHECK(library_address(symbol) != nullptr);
  return symbol;
}

void* library_address(std::string_view symbol) {
  static const Addresses& addresses = *new Addresses(host_library());
  const auto found = addresses.find(std::string(symbol));
  return found == addresses.end() ? nullptr : reinterpret_cast<void*>(found->second);
}

}  // namespace pronghorn::maths
