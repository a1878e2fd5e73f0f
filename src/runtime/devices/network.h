#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace pronghorn::runtime {

// Carries bytes between the processes of a job.
class Network {
 public:
  // It meets the peer's oldest message of the same tag and size.
  struct Message {
    int32_t peer;
    uint64_t tag;
    std::span<std::byte> bytes;
  };

  virtual ~Network() = default;
  // Starts all the messages, and returns when all are done. Throws UNAVAILABLE. While it waits it
  // calls `look_up` a few times a second, and if that throws it disconnects.
  virtual void transfer(std::span<const Message> sends, std::span<const Message> receives,
                        absl::FunctionRef<void()> look_up) = 0;
  // Makes every later transfer with this process fail, on both sides.
  virtual void disconnect() = 0;
};

}  // namespace pronghorn::runtime
