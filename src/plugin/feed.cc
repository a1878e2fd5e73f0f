#include "plugin/feed.h"

#include <algorithm>

#include "base/error.h"
#include "plugin/attentive_wait.h"

namespace pronghorn::plugin {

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
