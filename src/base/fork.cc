#include "base/fork.h"

#include <pthread.h>

#include <utility>

namespace pronghorn {
namespace {

// It prefers the fork, which threads that compile in turn would otherwise keep waiting for ever.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

constinit pthread_rwlock_t delays = kUnlocked;
constinit ProcessMutex* mutexes = nullptr;

}  // namespace

struct ForkHandlers {
  static void before() {
    pthread_rwlock_wrlock(&delays);
    for (ProcessMutex* mutex = mutexes; mutex != nullptr; mutex = mutex->next_) mutex->lock();
  }
  static void unlock_mutexes() {
    for (ProcessMutex* mutex = mutexes; mutex != nullptr; mutex = mutex->next_) mutex->unlock();
  }
  static void in_parent() {
    unlock_mutexes();
    pthread_rwlock_unlock(&delays);
  }
  static void in_child() {
    unlock_mutexes();
    delays = kUnlocked;  // it counts waiters, who are gone
  }

  static inline const int kRegistered = pthread_atfork(before, in_parent, in_child);
};

ProcessMutex::ProcessMutex() noexcept : next_(std::exchange(mutexes, this)) {}

ForkDelay::ForkDelay() { pthread_rwlock_rdlock(&delays); }

ForkDelay::~ForkDelay() { pthread_rwlock_unlock(&delays); }

}  // namespace pronghorn
