#include "plugin/feed.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"

namespace pronghorn::plugin {

void wait_attentively(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                      absl::FunctionRef<bool()> is_over, absl::FunctionRef<void()> look_up) {
  constexpr std::chrono::milliseconds kPeriod{50};
  while (!changed.wait_for(lock, kPeriod, is_over)) {
    lock.unlock();
    look_up();
    lock.lock();
  }
}

void Feed::push(const ArrayType& type, std::span<const std::byte> data) {
  Array array = {type, {data.begin(), data.end()}};
  const std::lock_guard lock(mutex_);
  arrays_.push_back(std::move(array));
  changed_.notify_all();
}

void Feed::pop(const ArrayType& type, std::span<std::byte> data,
               absl::FunctionRef<void()> look_up) {
  std::unique_lock lock(mutex_);
  wait_attentively(changed_, lock, [&] { return !arrays_.empty(); }, look_up);
  require(arrays_.front().type == type, "the next array of the {} is {}, not {}", name_,
          to_string(arrays_.front().type), to_string(type));
  const Array array = std::move(arrays_.front());
  arrays_.pop_front();
  lock.unlock();
  std::ranges::copy(array.data, data.begin());
}

}  // namespace pronghorn::plugin
