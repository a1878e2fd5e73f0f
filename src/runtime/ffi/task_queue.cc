#include "runtime/ffi/task_queue.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "runtime/thread_pool.h"

namespace pronghorn::runtime::ffi {
namespace {

class TaskQueue {
 public:
  struct Task {
    void (*function)(void*);
    void* data;
  };

  void push(Task task) {
    const std::lock_guard lock(mutex_);
    if (std::ssize(tasks_) >= idle_threads_ && threads_ < thread_count()) {
      std::thread([this] { serve(); }).detach();
      ++threads_;
    }
    tasks_.push_back(task);
    has_tasks_.notify_one();
  }

 private:
  [[noreturn]] void serve() {
    while (true) {
      const Task task = pop();
      task.function(task.data);
    }
  }

  Task pop() {
    std::unique_lock lock(mutex_);
    ++idle_threads_;
    has_tasks_.wait(lock, [this] { return !tasks_.empty(); });
    --idle_threads_;
    const Task task = tasks_.front();
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable has_tasks_;
  std::deque<Task> tasks_;
  int threads_ = 0;
  int idle_threads_ = 0;
};

// Never destroyed, since its threads never end. A forked child has none of them, so it starts anew.
TaskQueue& queue() {
  static TaskQueue* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new TaskQueue; });
    return new TaskQueue;
  }();
  return *current;
}

}  // namespace

void schedule(void (*task)(void*), void* data) { queue().push({task, data}); }

}  // namespace pronghorn::runtime::ffi
