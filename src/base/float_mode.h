#pragma once

#include <xmmintrin.h>

namespace pronghorn {

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the
// caller had chosen. jaxlib compiles on threads that flush subnormals to zero.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    if (differs()) _mm_setcsr(_MM_MASK_MASK);
  }
  ~StandardFloatMode() {
    if (differs()) _mm_setcsr(callers_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  bool differs() const { return (callers_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK; }

  unsigned callers_ = _mm_getcsr();
};

}  // namespace pronghorn
