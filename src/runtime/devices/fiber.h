#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>

namespace pronghorn::runtime {

// Work on a small stack of its own, which can pause and then go on, on any thread.
class Fiber {
 public:
  // `work` must not throw, and must have ended, or not begun, when the fiber is destroyed.
  explicit Fiber(std::function<void()> work);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  bool has_ended() const;
  // Returns when the work pauses or ends.
  void resume();
  // Called by the work.
  void pause();

 private:
  friend void on_thread_stack(absl::FunctionRef<void()> work);
  struct State;

  std::unique_ptr<State> state_;
};

// Runs `work` on the thread's own stack, even if called from a fiber. Foreign code needs that:
// it may recurse deeply, and Python checks where its stack lies.
void on_thread_stack(absl::FunctionRef<void()> work);

}  // namespace pronghorn::runtime
