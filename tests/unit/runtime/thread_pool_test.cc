#include "runtime/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "base/error.h"
#include "runtime/attention.h"

namespace pronghorn::runtime {
namespace {

bool visits_each_once(int64_t count, int64_t grain) {
  std::vector<int> visits(count);
  std::vector<std::atomic<int>> calls_in_progress(thread_count());
  std::atomic<bool> kept_promises = true;
  parallel_for(count, grain, [&](int64_t begin, int64_t end, int worker) {
    if (calls_in_progress.at(worker)++ != 0 || begin % grain != 0) kept_promises = false;
    for (int64_t i = begin; i < end; ++i) ++visits.at(i);
    --calls_in_progress[worker];
  });
  return kept_promises && std::ranges::count(visits, 1) == count;
}

// Returns only if two threads are in the loop at once.
void meet_another_thread() {
  std::atomic<int> arrived = 0;
  parallel_for(2, 1, [&](int64_t, int64_t, int) {
    ++arrived;
    while (arrived < std::min(thread_count(), 2)) std::this_thread::yield();
  });
}

TEST(ThreadPool, CoversEveryRangeOnce) {
  for (int64_t count = 0; count < 300; ++count) {
    for (const int64_t grain : {1, 2, 7, 64}) EXPECT_TRUE(visits_each_once(count, grain));
  }
}

TEST(ThreadPool, CoversARangeBeyond32Bits) {
  constexpr int64_t kCount = (int64_t{1} << 40) + 3;
  std::atomic<int64_t> covered = 0;
  parallel_for(kCount, 1024, [&](int64_t begin, int64_t end, int) { covered += end - begin; });
  EXPECT_EQ(covered, kCount);
}

TEST(ThreadPool, RunsANestedCallOnItsOwnThread) {
  parallel_for(8, 1, [](int64_t, int64_t, int) {
    EXPECT_EQ(available_threads(), 1);
    const std::thread::id outer = std::this_thread::get_id();
    parallel_for(100, 1,
                 [&](int64_t, int64_t, int) { EXPECT_EQ(std::this_thread::get_id(), outer); });
  });
}

TEST(ThreadPool, ServesSeveralCallersAtOnce) {
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int i = 0; i < 2000; ++i) EXPECT_TRUE(visits_each_once(50, 1));
    });
  }
}

TEST(ThreadPool, RethrowsAndStaysUsable) {
  const auto fail_at_the_end = [](int64_t, int64_t end, int) { require(end != 100, "last"); };
  EXPECT_THROW(parallel_for(100, 1, fail_at_the_end), Error);
  EXPECT_TRUE(visits_each_once(100, 1));
}

struct CancelledContext : Context {
  explicit CancelledContext(void (*stop)(Context&)) {
    attention = &flag;
    attend = stop;
  }
  std::atomic<int32_t> flag = 0;
};

TEST(ThreadPool, StopsALongRangeWhenItsRunIsCancelled) {
  CancelledContext context([](Context&) { fail(Code::kCancelled, "stop"); });
  const Attending attending(&context);
  constexpr int64_t kCount = int64_t{1} << 30;
  std::atomic<int64_t> covered = 0;
  const auto cancel = [&](int64_t begin, int64_t end, int) {
    context.flag = 1;
    covered += end - begin;
  };
  EXPECT_THROW(parallel_for(kCount, 1, cancel), Error);
  EXPECT_LT(covered, kCount / 100);
}

TEST(ThreadPool, LooksUpWhileItWaitsForAWorker) {
  if (thread_count() == 1) GTEST_SKIP() << "there is no worker";
  CancelledContext context([](Context& self) { static_cast<CancelledContext&>(self).flag = 0; });
  const Attending attending(&context);
  std::atomic<int> arrived = 0;
  parallel_for(2, 1, [&](int64_t, int64_t, int worker) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    if (worker == 0) return;
    for (context.flag = 1; context.flag != 0;) std::this_thread::yield();
  });
  EXPECT_EQ(context.flag, 0);
}

TEST(ThreadPool, HasWorkersAfterFork) {
  meet_another_thread();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet_another_thread();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace pronghorn::runtime
