#include "plugin/storage.h"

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

}  // namespace pronghorn::plugin
