#include "plugin/receive_stream.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "plugin/attentive_wait.h"

namespace pronghorn::plugin {

// It has its own memory, since the caller may still add to it after the run has failed.
struct ReceiveStream::State {
  int64_t total_bytes = 0;
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::byte> data;
  bool is_closed = false;
};

ReceiveStream::ReceiveStream(int64_t total_bytes) : state_(std::make_shared<State>()) {
  state_->total_bytes = total_bytes;
  state_->data.reserve(total_bytes);
}

int64_t ReceiveStream::total_bytes() const { return state_->total_bytes; }

int64_t ReceiveStream::current_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return std::ssize(state_->data);
}

void ReceiveStream::add(std::span<const std::byte> chunk) const {
  const std::lock_guard lock(state_->mutex);
  const size_t room = total_bytes() - state_->data.size();
  require(chunk.size() <= room, "the chunk has {} bytes, but the stream has room for {}",
          chunk.size(), room);
  state_->data.insert(state_->data.end(), chunk.begin(), chunk.end());
  state_->changed.notify_all();
}

void ReceiveStream::close() const {
  const std::lock_guard lock(state_->mutex);
  state_->is_closed = true;
  state_->changed.notify_all();
}

void ReceiveStream::read(std::span<std::byte> data, absl::FunctionRef<void()> look_up) const {
  std::unique_lock lock(state_->mutex);
  const auto is_full = [&] { return std::ssize(state_->data) == total_bytes(); };
  wait_attentively(state_->changed, lock, [&] { return is_full() || state_->is_closed; }, look_up);
  require(is_full(), "the stream was destroyed after {} of its {} bytes", state_->data.size(),
          total_bytes());
  std::ranges::copy(state_->data, data.begin());
}

}  // namespace pronghorn::plugin
