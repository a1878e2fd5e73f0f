#include "plugin/backlog.h"

#include <thread>
#include <utility>

namespace pronghorn::plugin {

void Backlog::add(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (!has_thread_) std::thread(&Backlog::work, this).detach();
  has_thread_ = true;
  tasks_.push_back(std::move(task));
}

void Backlog::wait_until_empty() {
  std::unique_lock lock(mutex_);
  emptied_.wait(lock, [this] { return !has_thread_; });
}

void Backlog::work() {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
  has_thread_ = false;
  emptied_.notify_all();
}

}  // namespace pronghorn::plugin
