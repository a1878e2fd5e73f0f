#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "plugin/array_format.h"
#include "runtime/allocator.h"

namespace pronghorn::plugin {

// The bytes of an array. Whoever reads them holds a share, so deleting a buffer never frees them
// under a running program.
class Storage {
 public:
  explicit Storage(int64_t bytes) : owned_(bytes), data_(owned_.data()) {}
  // Someone else's memory, which we never write. `release` is called when we are done with it.
  Storage(const void* data, std::function<void()> release)
      : data_(static_cast<std::byte*>(const_cast<void*>(data))), release_(std::move(release)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (release_) release_();
  }

  // A copy, in the given format, of an array that has the given byte strides.
  static std::shared_ptr<Storage> copy_of(const ArrayFormat& format, const void* data,
                                          std::span<const int64_t> strides);

  std::byte* data() const { return data_; }
  bool is_writable() const { return owned_.data() != nullptr; }

 private:
  runtime::Allocation owned_;
  std::byte* data_;
  std::function<void()> release_;
};

}  // namespace pronghorn::plugin
