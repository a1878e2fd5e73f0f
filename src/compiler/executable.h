#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/signature.h"
#include "runtime/context.h"

namespace pronghorn {

struct ProgramStats {
  double flops = 0;
  double transcendentals = 0;
  double bytes_accessed = 0;
  int64_t arena_bytes = 0;
  int64_t constant_bytes = 0;
  int64_t code_bytes = 0;
};

// A program compiled for this CPU. Immutable, so any number of threads may run it at once.
class Executable {
 public:
  // Compiles a StableHLO portable artifact. Throws Error.
  static std::shared_ptr<const Executable> compile(std::string_view stablehlo);

  virtual ~Executable() = default;
  virtual const Signature& signature() const = 0;
  virtual const ProgramStats& stats() const = 0;

  // Runs on the calling thread. Arrays are dense in the signature's layouts and aligned to their
  // elements. Results overlap nothing but their aliased parameters. Throws Error.
  virtual void run(runtime::Context& context, std::span<void* const> parameters,
                   std::span<void* const> results) const = 0;
};

}  // namespace pronghorn
