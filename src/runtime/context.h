#pragma once

#include <atomic>
#include <cstdint>

#include "base/error.h"

namespace pronghorn::runtime {

class UserData;

// What one run of a program shares with everything that it calls.
struct Context {
  // Not zero when the run should look up: loops test it on their back edge.
  const std::atomic<int32_t>* attention = nullptr;
  // Called when `attention` is set. It throws to end the run, and returns to let it go on.
  void (*attend)(Context&) = nullptr;
  int32_t device_id = 0;
  int64_t run_id = 0;
  // What the caller attached for foreign handlers; may be null.
  const UserData* user_data = nullptr;
};

}  // namespace pronghorn::runtime
