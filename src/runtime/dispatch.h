#pragma once

#include <cstddef>
#include <type_traits>

#include "base/target.h"

namespace pronghorn::runtime {

template <Isa kIsa>
using IsaConstant = std::integral_constant<Isa, kIsa>;

// Calls `choose` with the host's instruction set as a constant, so that it can name what a
// *.simd.cc file defines for that set.
template <size_t kIndex = 0, typename Choose>
decltype(auto) for_host(Choose choose) {
  if constexpr (kIndex + 1 < kIsas.size()) {
    if (host_target().isa != kIsas[kIndex]) return for_host<kIndex + 1>(choose);
  }
  return choose(IsaConstant<kIsas[kIndex]>());
}

}  // namespace pronghorn::runtime
