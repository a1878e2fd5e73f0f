#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace pronghorn::plugin {

// Waits until `is_over`, and calls `look_up`, which may throw, a few times a second meanwhile.
inline void wait_attentively(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                             absl::FunctionRef<bool()> is_over, absl::FunctionRef<void()> look_up) {
  constexpr std::chrono::milliseconds kPeriod{50};
  while (!changed.wait_for(lock, kPeriod, is_over)) {
    lock.unlock();
    look_up();
    lock.lock();
  }
}

}  // namespace pronghorn::plugin
