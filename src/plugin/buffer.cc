#include "plugin/buffer.h"

#include <utility>

namespace pronghorn::plugin {
namespace {

constexpr std::string_view kDeleted = "the buffer has been deleted or donated";

}  // namespace

std::unique_ptr<Buffer> Buffer::promised(Format format, Memory& memory,
                                         std::shared_ptr<Promise> promise) {
  auto buffer = std::make_unique<Buffer>(std::move(format), memory, nullptr);
  buffer->was_promised_ = true;
  buffer->contents_.promise = std::move(promise);
  return buffer;
}

abi::MemoryLayout Buffer::memory_layout() const {
  const std::lock_guard lock(mutex_);
  for (const Dims& tile : std::span(format_->tiles).subspan(tile_ranks_.size())) {
    tile_dims_.insert(tile_dims_.end(), tile.begin(), tile.end());
    tile_ranks_.push_back(tile.size());
  }
  return {.header = {sizeof(abi::MemoryLayout)},
          .tiled = {.header = {sizeof(abi::MemoryLayout::Tiled)},
                    .minor_to_major = {format_->minor_to_major.data(), dimensions(*format_).size()},
                    .tile_dims = tile_dims_.data(),
                    .tile_ranks = tile_ranks_},
          .type = abi::MemoryLayout::Type::kTiled};
}

bool Buffer::is_pending() const {
  if (!was_promised_) return false;
  const std::lock_guard lock(mutex_);
  return contents_.promise != nullptr && !contents_.promise->done.is_ready();
}

Event Buffer::ready() const {
  const std::lock_guard lock(mutex_);
  if (is_deleted_) return Event::of(Error(Code::kInvalidArgument, std::string(kDeleted)));
  return contents_.promise != nullptr ? contents_.promise->done : Event::of(contents_.error);
}

std::unique_ptr<Buffer> Buffer::share() const {
  auto other = std::make_unique<Buffer>(format_, *memory_, nullptr);
  const std::lock_guard lock(mutex_);
  require_contents();
  other->was_promised_ = was_promised_;
  other->contents_ = contents_;
  return other;
}

std::unique_lock<std::mutex> Buffer::lock_settled() const {
  std::unique_lock lock(mutex_);
  if (contents_.promise == nullptr) return lock;
  const std::shared_ptr<Promise> promise = contents_.promise;
  lock.unlock();
  const std::optional<Error> error = promise->done.outcome();
  lock.lock();
  if (contents_.promise != nullptr) {
    contents_ = error ? Contents{.error = error} : promise->value->contents_;
  }
  return lock;
}

const Dims& Buffer::extents() const {
  if (format_->dynamic_axes.empty()) return format_->type.shape;
  const std::unique_lock lock = lock_settled();
  return contents_.extents.empty() ? format_->type.shape : contents_.extents;
}

void Buffer::require_contents() const {
  if (contents_.error) throw Error(*contents_.error);
  require(!is_deleted_, "{}", kDeleted);
}

std::shared_ptr<Storage> Buffer::read() const {
  const std::unique_lock lock = lock_settled();
  require_contents();
  return contents_.storage;
}

std::unique_ptr<Buffer> Buffer::copy_to(Memory& memory) const {
  auto copy = std::make_unique<Buffer>(
      format_, memory, Storage::copy_of(format(), read()->data(), byte_strides(format())));
  if (!format_->dynamic_axes.empty()) copy->set_extents(extents());
  return copy;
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
  contents_.promise = nullptr;
  if (external_references_ == 0) released = std::move(contents_.storage);
}

void Buffer::donate() {
  std::shared_ptr<Storage> released;
  const std::lock_guard lock(mutex_);
  if (external_references_ != 0) return;
  is_deleted_ = true;
  contents_.promise = nullptr;
  released = std::move(contents_.storage);
}

bool Buffer::is_exported() const {
  const std::lock_guard lock(mutex_);
  return external_references_ != 0;
}

void Buffer::add_external_reference() {
  const std::unique_lock lock = lock_settled();
  require_contents();
  ++external_references_;
}

void Buffer::drop_external_reference() {
  std::shared_ptr<Storage> released;
  const std::lock_guard lock(mutex_);
  require(external_references_ > 0, "the buffer has no external reference to drop");
  if (--external_references_ == 0 && is_deleted_) released = std::move(contents_.storage);
}

std::byte* Buffer::address() const {
  if (!is_dense(*format_)) {
    fail(Code::kUnimplemented, "an array with tiles or packed elements has no address; copy it");
  }
  const std::unique_lock lock = lock_settled();
  if (external_references_ == 0) require_contents();
  return contents_.storage->data();
}

}  // namespace pronghorn::plugin
