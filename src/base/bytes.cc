#include "base/bytes.h"

#include <algorithm>
#include <new>

#include "base/guard_pages.h"

namespace pronghorn {
namespace {

std::shared_ptr<std::byte> allocate(int64_t size) {
  if (guarded_edge()) {
    std::byte* data = map_guarded(size);
    if (data == nullptr) throw std::bad_alloc();
    return {data, [size](std::byte* bytes) { unmap_guarded(bytes, size); }};
  }
  static constexpr std::align_val_t kAlignment{64};
  return {static_cast<std::byte*>(::operator new(size, kAlignment)),
          [](std::byte* bytes) { ::operator delete(bytes, kAlignment); }};
}

}  // namespace

Bytes::Bytes(std::span<const std::byte> source) : size_(source.size()) {
  std::shared_ptr<std::byte> copy = allocate(std::ssize(source));
  std::ranges::copy(source, copy.get());
  data_ = std::move(copy);
}

}  // namespace pronghorn
