#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstddef>
#include <span>

#include "runtime/context.h"
#include "runtime/devices/delivery.h"

// Runs one program on several devices, however few the threads. The run is a series of rounds: the
// pool takes each device as far as its next exchange, and then the caller moves the bytes. So no
// thread ever waits for a device, and devices that disagree are an error, not a deadlock.
namespace pronghorn::runtime {

// What holds for all runs of one program on one set of devices.
struct TeamPlan {
  Whereabouts whereabouts;
  bool communicates = false;
  bool has_long_kernels = false;  // which a few devices do best in turn, each on all threads
  mutable std::atomic<bool> starts_with_brief_work = false;
};

// Calls work(i, contexts[i]) for each of this process's devices. `caller` says when to look up and
// whether to stop. The first failure ends the other devices, in every process, and is rethrown.
void run_team(const TeamPlan& plan, Context& caller, std::span<Context> contexts,
              absl::FunctionRef<void(size_t, Context&)> work);

// Called by a device's work. Returns when `result` is complete.
void await_exchange(Context& context, const Exchange& exchange, std::byte* operand,
                    std::byte* result);

}  // namespace pronghorn::runtime
