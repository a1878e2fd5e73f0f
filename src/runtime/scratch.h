#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/allocator.h"

namespace pronghorn::runtime {

// Aligned working memory for a routine. A thread's outermost Scratch of modest size is the same
// memory every time, and so is already in that core's cache.
class Scratch {
 public:
  explicit Scratch(int64_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  bool* is_lent_ = nullptr;  // the thread's flag, if its memory is borrowed
  Allocation own_;
  std::byte* data_;
};

}  // namespace pronghorn::runtime
