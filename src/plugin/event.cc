#include "plugin/event.h"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "plugin/error_handle.h"

namespace pronghorn::plugin {

struct Event::State {
  std::mutex mutex;
  std::condition_variable ended;
  bool is_ready = false;
  std::optional<Error> error;  // constant once the event is ready
  std::vector<std::pair<abi::EventCallback, void*>> callbacks;
  pid_t process = 0;  // the only one in which it can end, if there is such

  std::unique_lock<std::mutex> lock() {
    std::unique_lock held(mutex);
    if (!is_ready && process != 0 && process != getpid()) {
      error = Error(Code::kAborted, "the run had not ended when this process was forked");
      is_ready = true;
    }
    return held;
  }
};

Event Event::success_;

Event Event::pending() {
  Event event;
  event.state_ = std::make_shared<State>();
  return event;
}

Event Event::pending_in_this_process() {
  Event event = pending();
  event.state_->process = getpid();
  return event;
}

Event Event::of(const std::optional<Error>& error) {
  if (!error) return {};
  Event event = pending();
  event.set(error);
  return event;
}

Event* Event::handle() const { return state_ == nullptr ? &success_ : new Event(*this); }

void Event::destroy(Event* handle) {
  if (handle != &success_) delete handle;
}

void Event::set(std::optional<Error> error) const {
  const std::shared_ptr<State> state = state_;  // a callback may destroy this handle
  if (state == nullptr) fail(Code::kFailedPrecondition, "the event has already ended");
  {
    const std::lock_guard lock(state->mutex);
    if (state->is_ready) fail(Code::kFailedPrecondition, "the event has already ended");
    state->error = std::move(error);
    state->is_ready = true;
  }
  state->ended.notify_all();
  for (const auto& [callback, argument] : std::exchange(state->callbacks, {})) {
    callback(to_handle(state->error), argument);
  }
}

bool Event::is_ready() const {
  if (state_ == nullptr) return true;
  const std::unique_lock lock = state_->lock();
  return state_->is_ready;
}

std::optional<Error> Event::outcome() const {
  if (state_ == nullptr) return std::nullopt;
  std::unique_lock lock = state_->lock();
  state_->ended.wait(lock, [this] { return state_->is_ready; });
  return state_->error;
}

void Event::await() const {
  if (const std::optional<Error> error = outcome()) throw Error(*error);
}

void Event::on_ready(abi::EventCallback callback, void* argument) const {
  if (state_ == nullptr) return callback(nullptr, argument);
  std::unique_lock lock = state_->lock();
  if (!state_->is_ready) {
    state_->callbacks.emplace_back(callback, argument);
    return;
  }
  lock.unlock();
  callback(to_handle(state_->error), argument);
}

}  // namespace pronghorn::plugin
