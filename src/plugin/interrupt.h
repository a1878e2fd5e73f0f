#pragma once

#include <pthread.h>

#include <atomic>

#include "runtime/context.h"

// Ctrl-C. Only the embedder knows what a signal means (Python runs its handlers on its main thread,
// when asked), so a timer makes that thread's runs look up and ask. No signal handler is touched.
namespace pronghorn::plugin {

// From now on, runs on `thread` call `is_interrupted` a few times a second. In a forked child, the
// thread that forked takes its place.
void watch_for_interrupts(pthread_t thread, bool (*is_interrupted)());

// The context of one run, which ends with CANCELLED if its thread is watched and is interrupted.
class InterruptibleContext : public runtime::Context {
 public:
  InterruptibleContext();
  InterruptibleContext(const InterruptibleContext&) = delete;
  InterruptibleContext& operator=(const InterruptibleContext&) = delete;
  ~InterruptibleContext();

 private:
  static void look_up(runtime::Context& context);

  bool is_watched_;
  alignas(64) std::atomic<int32_t> own_attention_ = 0;  // if it is not
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace pronghorn::plugin
