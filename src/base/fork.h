#pragma once

#include <mutex>

// A forked child has only the thread that forked, so whatever the others were changing must be
// whole, and unlocked, at that moment.
namespace pronghorn {

// For process-wide state: a fork waits for it. Define it at namespace scope, and take no other
// such lock while holding it.
class ProcessMutex : public std::mutex {
 public:
  ProcessMutex() noexcept;

 private:
  friend struct ForkHandlers;

  ProcessMutex* next_;
};

// While it lives, a fork waits. It is for long work under locks that are not ours, such as LLVM's.
// It must not be nested, nor held while calling the embedder, whose own lock a fork may hold.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace pronghorn
