#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "plugin/array_format.h"
#include "plugin/event.h"
#include "plugin/storage.h"

namespace pronghorn::plugin {

class Memory;

// An array on a device, or the error that came in its place. Any thread may use it. Its storage is
// dense and as large as its bounds, whatever tiles its format has.
class Buffer {
 public:
  // Results share their format with their executable, to spare each run the copies.
  using Format = std::shared_ptr<const ArrayFormat>;

  // The result of a run that has not ended. It has its value, or else an error, once that has.
  struct Promise {
    Event done;
    std::unique_ptr<Buffer> value;
  };

  Buffer(Format format, Memory& memory, std::shared_ptr<Storage> storage)
      : format_(std::move(format)), memory_(&memory), contents_{std::move(storage)} {}
  static std::unique_ptr<Buffer> promised(Format format, Memory& memory,
                                          std::shared_ptr<Promise> promise);

  const ArrayFormat& format() const { return *format_; }
  Memory& memory() const { return *memory_; }
  // It points into the buffer.
  abi::MemoryLayout memory_layout() const;
  // These two only before the buffer is handed out.
  void set_error(const Error& error) { contents_.error = error; }
  void set_extents(Dims extents) { contents_.extents = std::move(extents); }

  bool is_pending() const;
  // It ends when the contents are there, or with their error.
  Event ready() const;
  // Another buffer of the same contents, which outlives the deletion of this one.
  std::unique_ptr<Buffer> share() const;

  // What follows waits for any contents that it needs.

  // The format's shape, with the true extents of its dynamic axes.
  const Dims& extents() const;
  // Throws if the buffer is deleted or holds an error.
  std::shared_ptr<Storage> read() const;
  std::unique_ptr<Buffer> copy_to(Memory& memory) const;

  bool is_deleted() const;
  void delete_contents();
  // Deletes the buffer, unless something outside refers to its memory.
  void donate();

  // While there are external references, the memory stays valid and unchanged, deleted or not.
  bool is_exported() const;
  void add_external_reference();
  void drop_external_reference();
  std::byte* address() const;

 private:
  struct Contents {
    std::shared_ptr<Storage> storage;
    std::optional<Error> error;
    Dims extents;  // empty unless an axis is dynamic
    std::shared_ptr<Promise> promise;
  };

  // Returns once any promise has been kept.
  std::unique_lock<std::mutex> lock_settled() const;
  void require_contents() const;

  Format format_;
  Memory* memory_;
  bool was_promised_ = false;

  mutable std::mutex mutex_;
  mutable Contents contents_;
  mutable std::vector<int64_t> tile_dims_;  // as PJRT lists them, once asked for
  mutable std::vector<size_t> tile_ranks_;
  bool is_deleted_ = false;
  int64_t external_references_ = 0;
};

}  // namespace pronghorn::plugin
