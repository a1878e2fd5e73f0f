#pragma once

#include <atomic>
#include <cstdint>

#include "base/error.h"

namespace pronghorn::runtime {

class HostLink;
class Teammate;
class UserData;

// What one run of a program shares with everything that it calls.
struct Context {
  // Not zero when the run should look up: loops test it on their back edge. Anyone may set it.
  std::atomic<int32_t>* attention = nullptr;
  // Called when `attention` is set. It throws to end the run, and returns to let it go on.
  void (*attend)(Context&) = nullptr;
  int32_t device_id = 0;
  int32_t device_index = 0;  // among those of the run: replica * partitions + partition
  int32_t replicas = 1;
  int32_t partitions = 1;
  int32_t launch_id = 0;
  int64_t run_id = 0;
  // What the caller attached for foreign handlers; may be null.
  const UserData* user_data = nullptr;
  // The device's infeed and outfeed and the run's send and receive callbacks; may be null.
  HostLink* host = nullptr;
  // This device's part in a run on several; else null.
  Teammate* teammate = nullptr;
};

}  // namespace pronghorn::runtime
