#include "base/target.h"

#include <cstdlib>
#include <string>

#include "base/error.h"

namespace pronghorn {
namespace {

constexpr auto kTargets = std::to_array<Target>({
    {Isa::kSse4, "sse4", 16, 16, false},
    {Isa::kAvx2, "avx2", 32, 16, true},
    {Isa::kAvx512, "avx512", 64, 32, true},
    {Isa::kNeon, "neon", 16, 32, true},
});

struct Cpu {
  Isa widest;
  bool has_integer_dot = false;
  bool has_bf16_dot = false;
};

// Generated code may use all of a level, not only its vector instructions.
Cpu detect_cpu() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4")) {
    return {Isa::kAvx512, __builtin_cpu_supports("avx512vnni") != 0,
            __builtin_cpu_supports("avx512bf16") != 0};
  }
  if (__builtin_cpu_supports("x86-64-v3")) return {Isa::kAvx2};
  if (__builtin_cpu_supports("x86-64-v2")) return {Isa::kSse4};
  fail(Code::kFailedPrecondition, "Pronghorn needs a CPU with SSE4.2 (x86-64-v2)");
#else
  return {Isa::kNeon};
#endif
}

const Target& find_target(std::string_view name, std::string_view subject) {
  std::string choices;
  for (const Isa isa : kIsas) {
    if (target_for(isa).name == name) return target_for(isa);
    if (!choices.empty()) choices += isa == kIsas.back() ? " or " : ", ";
    choices += target_for(isa).name;
  }
  fail(Code::kInvalidArgument, "{} is '{}'; use {}", subject, name, choices);
}

const Target& choose_target() {
  const Target& widest = target_for(detect_cpu().widest);
  const char* name = std::getenv("PRONGHORN_TARGET");
  if (name == nullptr) return widest;
  const Target& wanted = find_target(name, "PRONGHORN_TARGET");
  require(wanted.isa <= widest.isa, "PRONGHORN_TARGET is {}, but this CPU goes only up to {}", name,
          widest.name);
  return wanted;
}

}  // namespace

const Target& target_for(Isa isa) { return kTargets[static_cast<size_t>(isa)]; }

const Target& target_named(std::string_view name) { return find_target(name, "the target"); }

const Target& host_target() {
  static const Target& target = choose_target();
  return target;
}

bool host_has_integer_dot() {
  return host_target().isa == Isa::kAvx512 && detect_cpu().has_integer_dot;
}

bool host_has_bf16_dot() { return host_target().isa == Isa::kAvx512 && detect_cpu().has_bf16_dot; }

}  // namespace pronghorn
