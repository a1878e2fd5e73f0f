#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pronghorn {

// The vector instruction sets that code is generated for.
enum class Isa : uint8_t { kSse4, kAvx2, kAvx512, kNeon };

// Those of the architecture that this build is for, narrowest first.
#if defined(__x86_64__)
inline constexpr std::array kIsas = {Isa::kSse4, Isa::kAvx2, Isa::kAvx512};
#elif defined(__aarch64__)
inline constexpr std::array kIsas = {Isa::kNeon};
#else
#error "Pronghorn runs on x86-64 and AArch64"
#endif

// Of every CPU that is tuned for.
inline constexpr int64_t kCacheLine = 64;

struct Target {
  Isa isa;
  std::string_view name;
  int vector_bytes;
  int vector_registers;
  bool has_fma;
};

const Target& target_for(Isa isa);

// One of this architecture's targets, whether or not this CPU runs it.
const Target& target_named(std::string_view name);

// The widest target that this CPU runs, or the narrower one that PRONGHORN_TARGET names.
const Target& host_target();

// Whether the host's target has an instruction that adds products of 16-bit pairs to a sum.
bool host_has_integer_dot();
bool host_has_bf16_dot();

}  // namespace pronghorn
