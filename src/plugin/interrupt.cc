#include "plugin/interrupt.h"

#include <chrono>
#include <mutex>
#include <thread>

namespace pronghorn::plugin {
namespace {

// As often as jaxlib looks while it waits. Looking takes Python's lock, which can cost 5 ms.
constexpr std::chrono::milliseconds kPeriod{200};
// The timer's thread ends after this many ticks without a run, so an idle process never wakes.
constexpr int kIdleTicks = 10;

std::atomic<pthread_t> watched_thread;
std::atomic<bool (*)()> embedder_is_interrupted;
std::atomic<int> watched_runs;  // more than one when a callback runs a program
std::atomic<bool> timer_is_running;
// Hot loops read this, so nothing that is written on every run may share its cache line.
struct alignas(64) {
  std::atomic<int32_t> watched;
} attention_flags;

bool on_watched_thread() { return pthread_equal(pthread_self(), watched_thread.load()) != 0; }

void run_timer() {
  do {
    for (int idle = 0; idle < kIdleTicks;) {
      std::this_thread::sleep_for(kPeriod);
      const bool is_busy = watched_runs > 0;
      attention_flags.watched = is_busy ? 1 : 0;
      idle = is_busy ? 0 : idle + 1;
    }
    timer_is_running = false;
    // A run that began just now may have seen the timer still running.
  } while (watched_runs > 0 && !timer_is_running.exchange(true));
}

void start_timer() {
  if (timer_is_running || timer_is_running.exchange(true)) return;
  try {
    std::thread(run_timer).detach();
  } catch (const std::exception&) {
    timer_is_running = false;  // Out of threads or memory. The next run tries again.
  }
}

}  // namespace

void watch_for_interrupts(pthread_t thread, bool (*is_interrupted)()) {
  static std::once_flag once;
  std::call_once(
      once, pthread_atfork, nullptr, nullptr, +[] {
        if (!on_watched_thread()) watched_runs = 0;
        watched_thread = pthread_self();
        timer_is_running = false;
      });
  embedder_is_interrupted = is_interrupted;
  watched_thread = thread;
}

InterruptibleContext::InterruptibleContext() : is_watched_(on_watched_thread()) {
  attention = is_watched_ ? &attention_flags.watched : &own_attention_;
  attend = look_up;
  if (!is_watched_) return;
  ++watched_runs;
  start_timer();
}

InterruptibleContext::~InterruptibleContext() {
  if (is_watched_) --watched_runs;
}

// The pool's workers come here too. They cannot ask, but they stop once the caller has been told
// to.
void InterruptibleContext::look_up(runtime::Context& context) {
  auto& self = static_cast<InterruptibleContext&>(context);
  if (!self.is_cancelled_ && on_watched_thread()) {
    attention_flags.watched = 0;
    self.is_cancelled_ = embedder_is_interrupted.load()();
  }
  if (!self.is_cancelled_) return;
  attention_flags.watched = 1;
  fail(Code::kCancelled, "the computation was interrupted");
}

}  // namespace pronghorn::plugin
