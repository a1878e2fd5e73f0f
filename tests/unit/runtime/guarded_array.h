#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/guard_pages.h"
#include "base/shape.h"

namespace pronghorn::runtime {

// Zeroed elements that end at an unreadable page, so that touching one more is a crash.
template <typename T>
class GuardedArray : public std::span<T> {
 public:
  explicit GuardedArray(int64_t count)
      : length_(round_up(count * sizeof(T), page_bytes()) + page_bytes()) {
    mapping_ = static_cast<std::byte*>(
        mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::byte* guard = mapping_ + length_ - page_bytes();
    mprotect(guard, page_bytes(), PROT_NONE);
    std::span<T>::operator=({reinterpret_cast<T*>(guard) - count, static_cast<size_t>(count)});
  }
  GuardedArray(const GuardedArray&) = delete;
  GuardedArray& operator=(const GuardedArray&) = delete;
  ~GuardedArray() { munmap(mapping_, length_); }

 private:
  int64_t length_;
  std::byte* mapping_;
};

}  // namespace pronghorn::runtime
