#include "profile/tracer.h"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "base/error.h"
#include "runtime/observer.h"
#include "runtime/program.h"

namespace pronghorn::profile {
namespace {

using runtime::Program;
using Clock = Trace::Time::clock;

// Only the end of a trace contends for the lock.
struct ThreadLog {
  std::mutex mutex;
  Trace::Thread thread{gettid()};
  std::atomic<size_t> started = 0;
  std::atomic<bool> is_closed = false;
};

// It passes everything on to the observer that it replaced.
class Tracer final : public runtime::Observer {
 public:
  static Tracer& instance() {
    static auto& tracer = *new Tracer;
    return tracer;
  }

  void start() {
    const std::scoped_lock lock(mutex_);
    if (is_on_) fail(Code::kFailedPrecondition, "a trace is already running");
    is_on_ = true;
    start_ = Clock::now();
    replaced_ = runtime::current_observer.load();
    runtime::current_observer = this;
  }

  Trace stop() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_on_, false)) runtime::current_observer = replaced_.load();
    Trace trace{start_};
    for (const std::shared_ptr<ThreadLog>& log : std::exchange(logs_, {})) {
      const std::scoped_lock log_lock(log->mutex);
      log->is_closed = true;
      trace.threads.push_back(std::move(log->thread));
    }
    return trace;
  }

  bool wants_stretches() const override {
    const Observer* replaced = replaced_;
    return replaced != nullptr && replaced->wants_stretches();
  }

  void loaded(const Program& program) override {
    if (Observer* replaced = replaced_) replaced->loaded(program);
  }

  void observe(const Program& program, uint32_t step, absl::FunctionRef<void()> work) override {
    const auto pass_on = [&] {
      Observer* replaced = replaced_;
      replaced != nullptr ? replaced->observe(program, step, work) : work();
    };
    const runtime::CallTable& table = program.table();
    const bool is_whole_program = step == table.procedures.back().step;
    const std::shared_ptr<ThreadLog>& log = log_of_this_thread();
    if (log->started >= Trace::kMaxEventsPerThread * (is_whole_program ? 2 : 1)) return pass_on();
    ++log->started;
    const absl::Cleanup record = [&, log, start = Clock::now()] {
      const Trace::Time end = Clock::now();
      const std::scoped_lock lock(log->mutex);
      if (log->is_closed) return;
      Trace::Thread& thread = log->thread;
      if (thread.sources.empty() || thread.sources.back() != table.sources) {
        thread.sources.push_back(table.sources);
      }
      thread.events.push_back({table.sources.get(), step, is_whole_program, start, end});
    };
    pass_on();
  }

 private:
  const std::shared_ptr<ThreadLog>& log_of_this_thread() {
    thread_local std::shared_ptr<ThreadLog> log;
    if (log == nullptr || log->is_closed) {
      log = std::make_shared<ThreadLog>();
      const std::scoped_lock lock(mutex_);
      log->is_closed = !is_on_;
      if (is_on_) logs_.push_back(log);
    }
    return log;
  }

  std::mutex mutex_;
  bool is_on_ = false;
  Trace::Time start_;
  std::vector<std::shared_ptr<ThreadLog>> logs_;
  std::atomic<Observer*> replaced_ = nullptr;
};

}  // namespace

void start_tracing() { Tracer::instance().start(); }
Trace stop_tracing() { return Tracer::instance().stop(); }

}  // namespace pronghorn::profile
