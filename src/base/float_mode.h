#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace pronghorn {

// How this thread rounds, whether it keeps subnormals, and what it traps.
using FloatMode = uint32_t;

#ifdef __x86_64__
inline constexpr FloatMode kStandardFloatMode = _MM_MASK_MASK;
inline constexpr FloatMode kFloatStatusBits = _MM_EXCEPT_MASK;
inline FloatMode float_mode() { return _mm_getcsr(); }
inline void set_float_mode(FloatMode mode) { _mm_setcsr(mode); }
#else
inline constexpr FloatMode kStandardFloatMode = 0;
inline constexpr FloatMode kFloatStatusBits = 0;  // they have a register of their own
inline FloatMode float_mode() { return __builtin_arm_rsr64("fpcr"); }
inline void set_float_mode(FloatMode mode) { __builtin_arm_wsr64("fpcr", mode); }
#endif

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the
// caller had chosen. jaxlib compiles on threads that flush subnormals to zero.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    if (differs()) set_float_mode(kStandardFloatMode);
  }
  ~StandardFloatMode() {
    if (differs()) set_float_mode(callers_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  bool differs() const { return (callers_ & ~kFloatStatusBits) != kStandardFloatMode; }

  FloatMode callers_ = float_mode();
};

}  // namespace pronghorn
