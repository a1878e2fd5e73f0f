#pragma once

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/shape.h"

namespace pronghorn::plugin {

// A device's infeed or outfeed: a queue of dense row-major arrays. Any thread may use it.
class Feed {
 public:
  explicit Feed(std::string_view name) : name_(name) {}

  void push(const ArrayType& type, std::span<const std::byte> data);
  // Waits for the next array. If it is not of this type, throws and leaves it there.
  void pop(const ArrayType& type, std::span<std::byte> data, absl::FunctionRef<void()> look_up);

 private:
  struct Array {
    ArrayType type;
    std::vector<std::byte> data;
  };

  std::string_view name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Array> arrays_;
};

}  // namespace pronghorn::plugin
