#include "base/error.h"

namespace pronghorn {

void broken_invariant(const char* condition, const char* file, int line) {
  fail(Code::kInternal, "Pronghorn has a bug; please report it: {} ({}:{})", condition, file, line);
}

}  // namespace pronghorn
