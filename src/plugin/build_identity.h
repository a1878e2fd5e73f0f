#pragma once

#include <string>
#include <string_view>

namespace pronghorn::plugin {

// Names this release, this very build and the CPU that it generates code for, as in
// "pronghorn 0.1.0 (build 5f3a09c2d1e8b774, avx512)". Machine code is valid only where it is equal.
const std::string& build_identity();

// A 128-bit hash, in hexadecimal.
inline constexpr size_t kFingerprintLength = 32;
std::string fingerprint_of(std::string_view bytes);

}  // namespace pronghorn::plugin
