#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace pronghorn::plugin {

// Tasks that may block, done in order on a thread that exists only while there are some.
class Backlog {
 public:
  Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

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
  bool has_thread_ = false;
  std::atomic<bool> is_closing_ = false;
};

}  // namespace pronghorn::plugin
