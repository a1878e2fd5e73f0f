#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>

namespace pronghorn::runtime {

class Program;

// What a profiler implements to watch every program in the process. Any thread may call it, even
// after it has been replaced, so an observer is never destroyed.
class Observer {
 public:
  virtual ~Observer() = default;

  // Whether programs should be compiled with the stretches of their source maps.
  virtual bool wants_stretches() const = 0;
  virtual void loaded(const Program& program) = 0;
  // Calls `work`, which runs this step of the program's source map.
  virtual void observe(const Program& program, uint32_t step, absl::FunctionRef<void()> work) = 0;
};

// Null unless a profiler is on.
inline std::atomic<Observer*> current_observer = nullptr;

}  // namespace pronghorn::runtime
