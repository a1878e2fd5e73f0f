#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace pronghorn::plugin {

// Tasks that may block, done in order on a thread that exists only while there are some.
class Backlog {
 public:
  // While it lives, this thread does part of some task, and so must not wait for a backlog.
  class Working {
   public:
    Working();
    Working(const Working&) = delete;
    Working& operator=(const Working&) = delete;
    ~Working();

    static bool is_this_thread();
  };

  Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  // Whether this process was forked while there were tasks, and so lacks their thread.
  bool is_orphaned() const;
  // The task must not throw.
  void add(std::function<void()> task);

  // Asks the tasks to give up whatever they wait for.
  void close() { is_closing_ = true; }
  bool is_closing() const { return is_closing_; }
  void wait_until_empty();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable emptied_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<pid_t> process_of_thread_ = 0;  // if there is one
  std::atomic<bool> is_closing_ = false;
};

}  // namespace pronghorn::plugin
