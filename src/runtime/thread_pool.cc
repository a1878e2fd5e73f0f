#include "runtime/thread_pool.h"

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "runtime/attention.h"
#include "runtime/machine.h"

namespace pronghorn::runtime {
namespace {

using Body = absl::FunctionRef<void(int64_t, int64_t, int)>;
using namespace std::chrono_literals;

constexpr int kMaxThreads = 1024;
// Two cache lines, because the prefetcher fetches lines in pairs.
constexpr size_t kApart = 128;
// Enough to even out a late start. Claims halve what is left, so this is five calls a thread.
constexpr int64_t kChunksPerThread = 16;
// A waiter polls, then polls while offering its core to others, then sleeps. A round trip takes
// 0.26 us to a polling worker and 15 us to a sleeping one (Zen 3 under KVM), so polling for longer
// would save a few percent at most.
constexpr auto kPollTime = 20us;
constexpr auto kYieldTime = 500us;
// How long a caller waits for its workers between looks up. They spin on a raised flag until then.
constexpr timespec kWaitTime = {.tv_nsec = 10'000'000};
// The most that a body is given between looks up. A grain is a few microseconds of work.
constexpr int64_t kGrainsAtOnce = 1 << 14;

void run_in_stints(int64_t begin, int64_t end, int64_t grain, int worker, Body body) {
  const int64_t stint = std::min(grain, INT64_MAX / 2 / kGrainsAtOnce) * kGrainsAtOnce;
  for (; begin < end; begin += stint) {
    look_up();
    body(begin, std::min(begin + stint, end), worker);
  }
}

// A counter that threads wait on.
class Signal {
 public:
  uint32_t value() const { return value_.load(std::memory_order_acquire); }

  void raise() {
    value_.fetch_add(1);
    if (sleepers_.load() != 0) futex(FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  void await_change(uint32_t seen) {
    if (changes_soon(seen)) return;
    while (!sleep(seen, nullptr)) continue;
  }

  void await_change(uint32_t seen, absl::FunctionRef<void()> now_and_then) {
    if (changes_soon(seen)) return;
    while (!sleep(seen, &kWaitTime)) now_and_then();
  }

 private:
  bool changes_soon(uint32_t seen) const {
    if (value() != seen) return true;
    const auto start = std::chrono::steady_clock::now();
    for (auto waited = 0ns; waited < kYieldTime;
         waited = std::chrono::steady_clock::now() - start) {
      if (waited > kPollTime) sched_yield();
      for (int i = 0; i < 32; ++i) {
        if (value() != seen) return true;
        hwy::Pause();
      }
    }
    return false;
  }

  // Says whether the value has changed.
  bool sleep(uint32_t seen, const timespec* at_most) {
    sleepers_.fetch_add(1);
    if (value_.load() == seen) futex(FUTEX_WAIT_PRIVATE, seen, at_most);
    sleepers_.fetch_sub(1);
    return value() != seen;
  }

  // Not std::atomic::wait, which can miss a wake-up in libstdc++ 12.
  void futex(int operation, uint32_t argument, const timespec* timeout = nullptr) {
    syscall(SYS_futex, &value_, operation, argument, timeout, nullptr, 0);
  }

  std::atomic<uint32_t> value_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
};

struct alignas(8) Chunks {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t size() const { return end - begin; }
};

// The chunks that are meant for one thread and that nobody has claimed.
class alignas(kApart) Share {
 public:
  void assign(Chunks chunks) { unclaimed_.store(chunks, std::memory_order_release); }

  // Half of what is left: from the front for the owner, and from the back for anyone else.
  Chunks claim(bool is_owner) {
    Chunks left = unclaimed_.load(std::memory_order_relaxed);
    while (left.size() != 0) {
      const uint32_t half = (left.size() + 1) / 2;
      const uint32_t cut = is_owner ? left.begin + half : left.end - half;
      const Chunks front{left.begin, cut};
      const Chunks back{cut, left.end};
      if (unclaimed_.compare_exchange_weak(left, is_owner ? back : front,
                                           std::memory_order_acquire)) {
        return is_owner ? front : back;
      }
    }
    return {};
  }

 private:
  std::atomic<Chunks> unclaimed_;
};

thread_local bool is_working = false;

// Runs one job at a time. A job ends when its chunks are done, whoever did them, so a worker that
// is slow to wake delays nobody. A worker may read the job only while it holds a claim.
class Pool {
 public:
  explicit Pool(int threads) : shares_(threads) {
    try {
      for (int worker = 1; worker < threads; ++worker) {
        std::thread(&Pool::serve, this, worker).detach();
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The process is out of threads or memory: the others take the missing workers' shares.
    }
  }

  void run(int64_t count, int64_t grain, Body body) {
    const int64_t threads = std::ssize(shares_);
    const int64_t chunk_size = grain * ceil_div(ceil_div(count, grain), threads * kChunksPerThread);
    const int64_t chunks = ceil_div(count, chunk_size);
    const int64_t workers = std::min(threads, chunks);
    const uint32_t finished_before = finished_.value();

    job_ = {&body, count, grain, chunk_size, Attending::current(), float_mode()};
    workers_.store(static_cast<int>(workers), std::memory_order_relaxed);
    chunks_left_.store(chunks, std::memory_order_relaxed);
    for (int64_t i = 0; i < workers; ++i) {
      shares_[i].assign({static_cast<uint32_t>(ceil_div(i * chunks, workers)),
                         static_cast<uint32_t>(ceil_div((i + 1) * chunks, workers))});
    }
    posted_.raise();

    is_working = true;
    work(0);
    finished_.await_change(finished_before, [&] { attempt(look_up); });
    is_working = false;
    if (failed_.load(std::memory_order_relaxed)) {
      failed_.store(false, std::memory_order_relaxed);
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

 private:
  struct Job {
    const Body* body = nullptr;
    int64_t count = 0;
    int64_t grain = 0;
    int64_t chunk_size = 0;
    Context* context = nullptr;
    FloatMode float_mode = 0;  // the caller's, so that bits do not depend on who computes them
  };

  [[noreturn]] void serve(int worker) {
    pthread_setname_np(pthread_self(), "pronghorn");
    is_working = true;
    while (true) {
      const uint32_t seen = posted_.value();
      work(worker);
      posted_.await_change(seen);
    }
  }

  void work(int worker) {
    const int workers = workers_.load(std::memory_order_relaxed);
    if (worker >= workers) return;
    int64_t done = 0;
    for (int i = 0; i < workers; ++i) {
      Share& share = shares_[(worker + i) % workers];
      for (Chunks chunks; (chunks = share.claim(i == 0)).size() != 0; done += chunks.size()) {
        execute(chunks, worker);
      }
    }
    if (done != 0 && chunks_left_.fetch_sub(done, std::memory_order_acq_rel) == done) {
      finished_.raise();
    }
  }

  void execute(Chunks chunks, int worker) {
    if (worker != 0) set_float_mode(job_.float_mode);
    const Attending attending(job_.context);
    attempt([&] {
      run_in_stints(chunks.begin * job_.chunk_size,
                    std::min(chunks.end * job_.chunk_size, job_.count), job_.grain, worker,
                    *job_.body);
    });
  }

  // Keeps the first exception for the caller. After one, the rest of the job is skipped.
  void attempt(absl::FunctionRef<void()> step) {
    try {
      if (!failed_.load(std::memory_order_relaxed)) step();
    } catch (...) {
      if (!failed_.exchange(true, std::memory_order_relaxed)) error_ = std::current_exception();
    }
  }

  std::vector<Share> shares_;

  // Written by the caller.
  alignas(kApart) Signal posted_;
  Job job_;
  std::atomic<int> workers_ = 0;

  // Written by the workers.
  alignas(kApart) Signal finished_;
  std::atomic<int64_t> chunks_left_ = 0;
  alignas(kApart) std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

// The right to use the process's pool, if no other thread has it. The pool is never destroyed,
// since its threads outlive static destructors.
class Lease {
 public:
  Lease() : held_(!taken_.test_and_set(std::memory_order_acquire)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (held_) taken_.clear(std::memory_order_release);
  }

  bool held() const { return held_; }

  static Pool& pool() {
    if (pool_ == nullptr) pool_ = new Pool(thread_count());
    return *pool_;
  }

 private:
  // A child process has none of its parent's threads, so it starts its own.
  static void forget_pool() {
    pool_ = nullptr;
    taken_.clear();
  }

  static inline std::atomic_flag taken_;
  static inline Pool* pool_ = nullptr;
  static inline const int fork_handler_ = pthread_atfork(nullptr, nullptr, forget_pool);
  bool held_;
};

int choose_thread_count() {
  if (const char* text = std::getenv("PRONGHORN_NUM_THREADS")) {
    char* end = nullptr;
    const int64_t count = std::strtoll(text, &end, 10);
    require(*end == '\0' && count >= 1 && count <= kMaxThreads,
            "PRONGHORN_NUM_THREADS is '{}'; use a number from 1 to {}", text, kMaxThreads);
    return static_cast<int>(count);
  }
  // These belong to other libraries too, so a value that means nothing to us is not an error.
  for (const char* name : {"PJRT_NPROC", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(name);
    const int64_t count = text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
    if (count >= 1) return static_cast<int>(std::min<int64_t>(count, kMaxThreads));
  }
  return std::min(usable_cpus(), kMaxThreads);
}

}  // namespace

int thread_count() {
  static const int count = choose_thread_count();
  return count;
}

int available_threads() { return is_working ? 1 : thread_count(); }

void parallel_for(int64_t count, int64_t grain, Body body) {
  if (count <= 0) return;
  grain = std::max<int64_t>(grain, 1);
  if (count > grain && available_threads() > 1) {
    if (const Lease lease; lease.held()) {
      Lease::pool().run(count, grain, body);
      return;
    }
  }
  run_in_stints(0, count, grain, 0, body);
}

bool work_alone(bool alone) { return std::exchange(is_working, alone); }

}  // namespace pronghorn::runtime
