#include "profile/sampler.h"

#include <absl/cleanup/cleanup.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>
#include <deque>
#include <mutex>
#include <random>

#include "base/error.h"
#include "base/hash_map.h"
#include "runtime/observer.h"

namespace pronghorn::profile {
namespace {

using Probe = ProgramProfile::Probe;
using runtime::Program;

// A sample costs about 10 us under KVM. Intervals vary, so as not to fall into step with a loop.
constexpr int64_t kMeanIntervalNs = 1'000'000;
// How far up the stack a maths function's return address may be. The runtime's own frames, above
// any generated function, are longer than this.
constexpr size_t kWordsToReturnAddress = 96;

// Python and other profilers leave the last real-time signals alone.
int sample_signal() { return SIGRTMAX - 3; }

// Where the thread is, and then the return address if that may not be on the stack.
#ifdef __x86_64__
auto code_addresses(const mcontext_t& registers) { return std::array{registers.gregs[REG_RIP]}; }
uintptr_t stack_pointer(const mcontext_t& registers) { return registers.gregs[REG_RSP]; }
#else
auto code_addresses(const mcontext_t& registers) {
  return std::array{registers.pc, registers.regs[30]};
}
uintptr_t stack_pointer(const mcontext_t& registers) { return registers.sp; }
#endif

struct Activity {
  Probe* probe = nullptr;
  ProgramProfile* timed = nullptr;  // null on a thread that only helps with tiles
};

// One thread's timer, and what its signal handler needs.
class ThreadSampler {
 public:
  ThreadSampler() = default;
  ThreadSampler(const ThreadSampler&) = delete;
  ThreadSampler& operator=(const ThreadSampler&) = delete;
  ~ThreadSampler() {
    if (has_timer_) timer_delete(timer_);
  }

  // Never inlined, so that it is looked up again after a device has moved to another thread.
  [[gnu::noinline]] static ThreadSampler& current() {
    thread_local ThreadSampler sampler;
    asm volatile("");
    return sampler;
  }

  size_t number() const { return number_; }
  ProgramProfile* timed() const { return timed_.load(std::memory_order_relaxed); }

  // Returns what the thread was doing. So a program that a callback runs has its own time.
  Activity switch_to(Activity next) {
    const Activity previous{probe_.load(std::memory_order_relaxed), timed()};
    probe_.store(next.probe, std::memory_order_relaxed);
    if (next.timed == previous.timed) return previous;
    const Clock::time_point now = Clock::now();
    if (previous.timed != nullptr) previous.timed->add_time(now - since_);
    since_ = now;
    timed_.store(next.timed, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (next.timed != nullptr && !is_armed_ && (has_timer_ || create_timer())) arm();
    return previous;
  }

  // The timer stops outside a run, so that it cannot keep interrupting the host's system calls.
  void take_sample(const mcontext_t& registers) {
    is_armed_ = false;
    if (timed() == nullptr) return;
    arm();
    Probe* probe = probe_.load(std::memory_order_relaxed);
    const auto counts_at = [&](uintptr_t address) { return probe->count_at(address); };
    if (probe == nullptr || std::ranges::any_of(code_addresses(registers), counts_at)) return;
    const std::span stack(reinterpret_cast<const uintptr_t*>(stack_pointer(registers)),
                          probe->stretches.empty() ? 0 : kWordsToReturnAddress);
    if (std::ranges::none_of(stack, counts_at)) ++probe->samples_elsewhere;
  }

  // A child process inherits no timers.
  void forget_timer() { has_timer_ = is_armed_ = false; }

  ProgramProfile* last_found = nullptr;

 private:
  // If this fails, the thread's runs are divided by the compiler's estimates alone.
  bool create_timer() {
    sigevent event{.sigev_value = {.sival_ptr = this},
                   .sigev_signo = sample_signal(),
                   .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = gettid();
    return has_timer_ = timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
  }

  void arm() {
    is_armed_ = true;
    const int64_t interval = 1 + static_cast<int64_t>(random_() % (2 * kMeanIntervalNs));
    const itimerspec once{.it_value = {.tv_nsec = interval}};
    timer_settime(timer_, 0, &once, nullptr);
  }

  static inline std::atomic<size_t> thread_count_;
  size_t number_ = thread_count_++;
  timer_t timer_{};
  bool has_timer_ = false;
  std::minstd_rand random_;
  std::atomic<bool> is_armed_ = false;
  Clock::time_point since_;
  std::atomic<ProgramProfile*> timed_ = nullptr;
  std::atomic<Probe*> probe_ = nullptr;
};

// The timer says whose it is, since a handler may not look up a library's thread-local variables.
void on_signal(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return;
  const int interrupted_errno = errno;
  static_cast<ThreadSampler*>(info->si_value.sival_ptr)
      ->take_sample(static_cast<ucontext_t*>(context)->uc_mcontext);
  errno = interrupted_errno;
}

class Sampler final : public runtime::Observer {
 public:
  static Sampler& instance() {
    static auto& sampler = *new Sampler;
    return sampler;
  }

  bool wants_stretches() const override { return true; }
  void loaded(const Program& program) override { find(program); }

  void observe(const Program& program, uint32_t step, absl::FunctionRef<void()> work) override {
    ThreadSampler& thread = ThreadSampler::current();
    if (thread.last_found == nullptr ||
        &thread.last_found->sources() != program.table().sources.get()) {
      thread.last_found = &find(program);
    }
    ProgramProfile& profile = *thread.last_found;
    profile.count_call(step, thread.number());
    Activity activity{&profile.probe(step), profile.is_entry(step) ? &profile : thread.timed()};
    if (activity.probe->pauses) activity = {};
    const absl::Cleanup restore = [&, outer = thread.switch_to(activity)] {
      (profile.may_move() ? ThreadSampler::current() : thread).switch_to(outer);
    };
    work();
  }

  std::optional<size_t> running() {
    const ProgramProfile* profile = first_thread_.timed();
    return profile != nullptr ? std::optional(profile->number()) : std::nullopt;
  }

  std::vector<const ProgramProfile*> profiles() {
    const std::scoped_lock lock(mutex_);
    std::vector<const ProgramProfile*> all;
    all.reserve(profiles_.size());
    for (const ProgramProfile& profile : profiles_) all.push_back(&profile);
    return all;
  }

 private:
  Sampler() {
    struct sigaction action{};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    PRONGHORN_CHECK(sigaction(sample_signal(), &action, nullptr) == 0);
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] {
                     instance().mutex_.unlock();
                     ThreadSampler::current().forget_timer();
                   });
  }

  // Profiles keep their source maps alive, so no address is used twice.
  ProgramProfile& find(const Program& program) {
    const std::scoped_lock lock(mutex_);
    ProgramProfile*& profile = by_sources_[program.table().sources.get()];
    if (profile == nullptr) profile = &profiles_.emplace_back(program, profiles_.size());
    return *profile;
  }

  const ThreadSampler& first_thread_ = ThreadSampler::current();
  std::mutex mutex_;
  std::deque<ProgramProfile> profiles_;
  HashMap<const runtime::SourceMap*, ProgramProfile*> by_sources_;
};

}  // namespace

void start_sampling() {
  runtime::Observer* none = nullptr;
  if (!runtime::current_observer.compare_exchange_strong(none, &Sampler::instance())) {
    fail(Code::kFailedPrecondition, "another profiler is already running");
  }
}

std::optional<size_t> running_program() { return Sampler::instance().running(); }

std::vector<const ProgramProfile*> sampled_programs() { return Sampler::instance().profiles(); }

}  // namespace pronghorn::profile
