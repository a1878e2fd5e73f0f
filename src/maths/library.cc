#include "maths/library.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <unordered_map>

#include "base/error.h"

// The functions for which definitions need SLEEF. These are its variants that are within one ulp,
// use FMA, and agree at every width.
// clang-format off
#define PRONGHORN_SLEEF_FUNCTIONS(X) \
  X(kCbrt, cbrt) X(kErf, erf) X(kSin, sin) X(kCos, cos) X(kTan, tan) \
  X(kAsin, asin) X(kAcos, acos) X(kAtan2, atan2)
#ifdef __x86_64__
#define PRONGHORN_SLEEF_VARIANTS(X, name) \
  X(name, f1, purecfma) X(name, f4, avx2128) X(name, f8, avx2) X(name, f16, avx512f) \
  X(name, d1, purecfma) X(name, d2, avx2128) X(name, d4, avx2) X(name, d8, avx512f)
#else
#define PRONGHORN_SLEEF_VARIANTS(X, name) \
  X(name, f1, purecfma) X(name, f4, advsimd) X(name, d1, purecfma) X(name, d2, advsimd)
#endif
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
// Not Abseil's, which would be five more files to ship with a program compiled ahead of time.
using Addresses = std::unordered_map<std::string, Address>;

std::string symbol_name(Primitive op, DType dtype, int lanes) {
  return fmt::format("pronghorn_{}_{}x{}", info(op).name, name(dtype), lanes);
}

// The variants are for f32 and then f64: a scalar, and each target's vector. Code for any target
// calls the scalar, so a host that cannot run it keeps the C library's.
void add_widths(Addresses& addresses, Primitive op,
                const std::array<Address, 2 * (1 + kIsas.size())>& variants) {
  const Address* variant = variants.data();
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    if (host_target().has_fma) addresses[symbol_name(op, dtype, 1)] = *variant;
    ++variant;
    for (const Isa isa : kIsas) {
      addresses[symbol_name(op, dtype, target_for(isa).vector_bytes / byte_width(dtype))] =
          *variant++;
    }
  }
}

template <typename F32, typename F64>
void add_scalars(Addresses& addresses, Primitive op, F32* f32, F64* f64) {
  addresses[symbol_name(op, DType::kF32, 1)] = reinterpret_cast<Address>(f32);
  addresses[symbol_name(op, DType::kF64, 1)] = reinterpret_cast<Address>(f64);
}

// The C library's functions, replaced by SLEEF's where those are right and the host runs them.
// SLEEF's pow overflows early, and its remainder is wrong for large quotients.
Addresses host_library() {
  Addresses addresses;
  const auto unary = [&](Primitive op, float (*f32)(float), double (*f64)(double)) {
    add_scalars(addresses, op, f32, f64);
  };
  const auto binary = [&](Primitive op, float (*f32)(float, float), double (*f64)(double, double)) {
    add_scalars(addresses, op, f32, f64);
  };
  // LLVM calls these by their own names on a target that lacks the instruction.
  addresses["fmaf"] = reinterpret_cast<Address>(fmaf);
  addresses["fma"] =
      reinterpret_cast<Address>(static_cast<double (*)(double, double, double)>(fma));
  binary(kRem, fmodf, fmod);
  binary(kPow, powf, pow);
  binary(kAtan2, atan2f, atan2);
  // The one for doubles is over 3 ulp out.
  unary(kCbrt, cbrtf, [](double x) { return static_cast<double>(cbrtl(x)); });
  unary(kExp, expf, exp);
  unary(kExp2, exp2f, exp2);
  unary(kExpm1, expm1f, expm1);
  unary(kLog, logf, log);
  unary(kLog2, log2f, log2);
  unary(kLog1p, log1pf, log1p);
  unary(kErf, erff, erf);
  unary(kSin, sinf, sin);
  unary(kCos, cosf, cos);
  unary(kTan, tanf, tan);
  unary(kAsin, asinf, asin);
  unary(kAcos, acosf, acos);
  unary(kSinh, sinhf, sinh);
  unary(kCosh, coshf, cosh);
  unary(kTanh, tanhf, tanh);
  unary(kAsinh, asinhf, asinh);
  unary(kAcosh, acoshf, acosh);
  unary(kAtanh, atanhf, atanh);
#define PRONGHORN_VARIANT(name, type, isa) Sleef_finz_##name##type##_u10##isa,
#define PRONGHORN_FUNCTION(op, name) \
  add_widths(addresses, op, {PRONGHORN_SLEEF_VARIANTS(PRONGHORN_VARIANT, name)});
  PRONGHORN_SLEEF_FUNCTIONS(PRONGHORN_FUNCTION)
#undef PRONGHORN_FUNCTION
#undef PRONGHORN_VARIANT
  return addresses;
}

}  // namespace

bool library_takes_vectors(Primitive op, const Target& target) {
  return target.has_fma && library_address(symbol_name(op, DType::kF32, 4)) != nullptr;
}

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
