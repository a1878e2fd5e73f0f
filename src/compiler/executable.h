#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/signature.h"
#include "compiler/stats.h"
#include "runtime/allocator.h"
#include "runtime/context.h"
#include "sharding/options.h"

namespace pronghorn {

// A program compiled for this CPU. Immutable, so any number of threads may run it at once.
class Executable {
 public:
  // Compiles a StableHLO portable artifact. Throws Error.
  static std::shared_ptr<const Executable> compile(std::string_view stablehlo,
                                                   const sharding::Options& sharding = {});
  // Takes only what serialize() gave in this build and on this target; the caller checks that.
  static std::shared_ptr<const Executable> deserialize(std::string_view bytes);

  virtual ~Executable() = default;
  virtual const Signature& signature() const = 0;
  virtual const ProgramStats& stats() const = 0;
  virtual std::string serialize() const = 0;

  // What one run needs beside its arguments: new results, its arena, and the largest callee's.
  virtual int64_t working_bytes() const = 0;
  // For an error: its largest values with their source lines, each on a line.
  virtual std::string largest_values() const = 0;
  virtual runtime::Allocation make_arena() const = 0;

  // Runs on the calling thread. Arrays are dense in the signature's layouts and aligned to their
  // elements. Results overlap nothing but their aliased parameters. Throws Error.
  virtual void run(runtime::Context& context, std::span<void* const> parameters,
                   std::span<void* const> results, const runtime::Allocation& arena) const = 0;
  void run(runtime::Context& context, std::span<void* const> parameters,
           std::span<void* const> results) const {
    run(context, parameters, results, make_arena());
  }
};

}  // namespace pronghorn
