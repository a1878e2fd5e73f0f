#pragma once

#include <memory>
#include <span>

#include "base/shape.h"
#include "runtime/context.h"
#include "runtime/routine_spec.h"

namespace pronghorn::runtime {

// Precompiled work, planned once when a program is loaded and then run from any thread.
class Routine {
 public:
  virtual ~Routine() = default;
  // `buffers` holds the operands' addresses, then the results'. Throws Error.
  virtual void run(Context& context, void* const* buffers) const = 0;
};

struct RoutineTypes {
  std::span<const ArrayType> operands;
  std::span<const ArrayType> results;
};

std::unique_ptr<Routine> make_routine(const SortSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const TopKSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const FftSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const ContractionSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const LinearAlgebraSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const ForeignSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const ExchangeSpec& spec, RoutineTypes types);
std::unique_ptr<Routine> make_routine(const DeviceIndexSpec& spec, RoutineTypes types);

}  // namespace pronghorn::runtime
