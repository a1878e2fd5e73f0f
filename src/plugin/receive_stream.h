#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace pronghorn::plugin {

// The bytes for one `recv`, which the caller adds from any thread. Copies refer to the same stream.
class ReceiveStream {
 public:
  explicit ReceiveStream(int64_t total_bytes);

  int64_t total_bytes() const;
  int64_t current_bytes() const;
  void add(std::span<const std::byte> chunk) const;
  // Says that no more will be added.
  void close() const;

  // Waits for all the bytes, and throws if the stream is closed without them.
  void read(std::span<std::byte> data, absl::FunctionRef<void()> look_up) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace pronghorn::plugin
