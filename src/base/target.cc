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

// Generated code may use all of a level, not only its vector instructions.
Isa widest_supported() {
  if (__builtin_cpu_supports("x86-64-v4")) return Isa::kAvx512;
  if (__builtin_cpu_supports("x86-64-v3")) return Isa::kAvx2;
  if (__builtin_cpu_supports("x86-64-v2")) return Isa::kSse4;
  fail(Code::kFailedPrecondition, "Pronghorn needs a CPU with SSE4.2 (x86-64-v2)");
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
