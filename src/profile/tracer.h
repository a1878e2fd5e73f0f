#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/source_map.h"

// Records when each thread starts and ends each call that the runtime makes: programs, kernels,
// routines and tiles. A loop that is one generated function is one event.
namespace pronghorn::profile {

struct Trace {
  using Time = std::chrono::system_clock::time_point;

  struct Event {
    const runtime::SourceMap* sources;
    uint32_t step;
    bool is_whole_program;
    Time start, end;
  };
  struct Thread {
    int64_t id = 0;  // the system's
    std::vector<Event> events;
    std::vector<std::shared_ptr<const runtime::SourceMap>> sources;  // what the events point to
  };

  // Trace viewers show about a million events. A thread that has this many records only whole
  // programs, until it has twice as many.
  static constexpr size_t kMaxEventsPerThread = 250'000;

  Time start;
  std::vector<Thread> threads;
};

// Throws if a trace is already running.
void start_tracing();
Trace stop_tracing();

}  // namespace pronghorn::profile
