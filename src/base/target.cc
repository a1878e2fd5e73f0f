#include "base/target.h"

#include <array>
#include <cstdlib>

#include "base/error.h"

namespace pronghorn {
namespace {

constexpr auto kTargets = std::to_array<Target>({
    {Isa::kSse4, "sse4", 16, 16, false},
    {Isa::kAvx2, "avx2", 32, 16, true},
    {Isa::kAvx512, "avx512", 64, 32, true},
});

Isa widest_supported() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::kSse4;
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
  return avx512 ? Isa::kAvx512 : Isa::kAvx2;
}

const Target& choose_target() {
  const Target& widest = target_for(widest_supported());
  const char* wanted = std::getenv("PRONGHORN_TARGET");
  if (wanted == nullptr) return widest;
  for (const Target& target : kTargets) {
    if (target.name != wanted) continue;
    require(target.isa <= widest.isa, "PRONGHORN_TARGET is {}, but this CPU goes only up to {}",
            wanted, widest.name);
    return target;
  }
  fail(Code::kInvalidArgument, "PRONGHORN_TARGET is '{}'; use sse4, avx2 or avx512", wanted);
}

}  // namespace

const Target& target_for(Isa isa) { return kTargets[static_cast<size_t>(isa)]; }

const Target& host_target() {
  static const Target& target = choose_target();
  return target;
}

}  // namespace pronghorn
