#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

// The custom call targets that the runtime itself provides.
namespace pronghorn::runtime::ffi {

// Gives a u64 that no earlier call in this process gave. It is the hidden state of `stablehlo.rng`.
inline constexpr std::string_view kNextStreamTarget = "pronghorn_next_stream";

inline void next_stream(void* result, const void** /*operands*/) {
  static std::atomic<uint64_t> count;
  *static_cast<uint64_t*>(result) = count++;
}

}  // namespace pronghorn::runtime::ffi
