#pragma once

#include <cstdint>
#include <string_view>

namespace pronghorn {

// The vector instruction sets that code is generated for, narrowest first.
enum class Isa : uint8_t { kSse4, kAvx2, kAvx512 };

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

// The widest target that this CPU runs, or the narrower one that PRONGHORN_TARGET names.
const Target& host_target();

}  // namespace pronghorn
