#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "base/error.h"
#include "plugin/array_format.h"
#include "runtime/allocator.h"

namespace pronghorn::plugin {

class Memory;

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

// An array on a device, or the error that came in its place. Any thread may use it.
class Buffer {
 public:
  // Results share their format with their executable, to spare each run the copies.
  using Format = std::shared_ptr<const ArrayFormat>;

  Buffer(Format format, Memory& memory, std::shared_ptr<Storage> storage)
      : format_(std::move(format)), memory_(&memory), storage_(std::move(storage)) {}

  const ArrayFormat& format() const { return *format_; }
  Memory& memory() const { return *memory_; }
  const std::optional<Error>& error() const { return error_; }
  // Only before the buffer is handed out.
  void set_error(const Error& error) { error_ = error; }

  // Throws if the buffer is deleted or holds an error.
  std::shared_ptr<Storage> read() const;
  std::unique_ptr<Buffer> copy_to(Memory& memory) const;

  bool is_deleted() const;
  void delete_contents();
  // Deletes the buffer, unless something outside refers to its memory.
  void donate();

  // While there are external references, the memory stays valid and unchanged, deleted or not.
  void add_external_reference();
  void drop_external_reference();
  std::byte* address() const;

 private:
  void require_contents() const;

  Format format_;
  Memory* memory_;
  std::optional<Error> error_;

  mutable std::mutex mutex_;
  std::shared_ptr<Storage> storage_;
  bool is_deleted_ = false;
  int64_t external_references_ = 0;
};

}  // namespace pronghorn::plugin
