#include "plugin/buffer.h"

#include <utility>

#include "plugin/strided_copy.h"

namespace pronghorn::plugin {

std::shared_ptr<Storage> Storage::copy_of(const ArrayFormat& format, const void* data,
                                          std::span<const int64_t> strides) {
  const int64_t bytes = format.type.bytes();
  auto storage = std::make_shared<Storage>(bytes);
  strided_copy(format, static_cast<const std::byte*>(data), strides, storage->data());
  // Programs count on the unused bits of a narrow element being zero, and hosts do not promise it.
  if (const int bits = bit_width(format.type.dtype); bits == 2 || bits == 4) {
    for (std::byte& element : std::span(storage->data(), bytes)) {
      element &= static_cast<std::byte>((1 << bits) - 1);
    }
  }
  return storage;
}

void Buffer::require_contents() const {
  if (error_) throw Error(*error_);
  require(!is_deleted_, "the buffer has been deleted or donated");
}

std::shared_ptr<Storage> Buffer::read() const {
  const std::lock_guard lock(mutex_);
  require_contents();
  return storage_;
}

std::unique_ptr<Buffer> Buffer::copy_to(Memory& memory) const {
  return std::make_unique<Buffer>(
      format_, memory, Storage::copy_of(format(), read()->data(), byte_strides(format())));
}

bool Buffer::is_deleted() const {
  const std::lock_guard lock(mutex_);
  return is_deleted_;
}

// Here and below, storage is let go after the lock, since releasing it may call the caller back.
void Buffer::delete_contents() {
  std::shared_ptr<Storage> released;
  const std::lock_guard lock(mutex_);
  is_deleted_ = true;
  if (external_references_ == 0) released = std::move(storage_);
}

void Buffer::donate() {
  std::shared_ptr<Storage> released;
  const std::lock_guard lock(mutex_);
  if (external_references_ != 0) return;
  is_deleted_ = true;
  released = std::move(storage_);
}

void Buffer::add_external_reference() {
  const std::lock_guard lock(mutex_);
  require_contents();
  ++external_references_;
}

void Buffer::drop_external_reference() {
  std::shared_ptr<Storage> released;
  const std::lock_guard lock(mutex_);
  require(external_references_ > 0, "the buffer has no external reference to drop");
  if (--external_references_ == 0 && is_deleted_) released = std::move(storage_);
}

std::byte* Buffer::address() const {
  const std::lock_guard lock(mutex_);
  if (external_references_ == 0) require_contents();
  return storage_->data();
}

}  // namespace pronghorn::plugin
