#pragma once

#include <type_traits>

#include "base/target.h"

namespace pronghorn::runtime {

template <Isa kIsa>
using IsaConstant = std::integral_constant<Isa, kIsa>;

// Calls `choose` with the host's instruction set as a constant, so that it can name what a
// *.simd.cc file defines for that set.
template <typename Choose>
decltype(auto) for_host(Choose choose) {
  switch (host_target().isa) {
    case Isa::kAvx512: return choose(IsaConstant<Isa::kAvx512>());
    case Isa::kAvx2: return choose(IsaConstant<Isa::kAvx2>());
    case Isa::kSse4: break;
  }
  return choose(IsaConstant<Isa::kSse4>());
}

}  // namespace pronghorn::runtime
