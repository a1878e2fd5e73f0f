#include "plugin/backlog.h"

#include <unistd.h>

#include <thread>
#include <utility>

namespace pronghorn::plugin {
namespace {

thread_local int working_depth = 0;

}  // namespace

Backlog::Working::Working() { ++working_depth; }
Backlog::Working::~Working() { --working_depth; }
bool Backlog::Working::is_this_thread() { return working_depth > 0; }

bool Backlog::is_orphaned() const {
  const pid_t process = process_of_thread_;
  return process != 0 && process != getpid();
}

void Backlog::add(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (process_of_thread_ == 0) std::thread(&Backlog::work, this).detach();
  process_of_thread_ = getpid();
  tasks_.push_back(std::move(task));
}

void Backlog::wait_until_empty() {
  std::unique_lock lock(mutex_);
  emptied_.wait(lock, [this] { return process_of_thread_ == 0; });
}

void Backlog::work() {
  const Working working;
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
  process_of_thread_ = 0;
  emptied_.notify_all();
}

}  // namespace pronghorn::plugin
