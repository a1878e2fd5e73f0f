#include "base/bytes.h"

#include <algorithm>
#include <new>

namespace pronghorn {

Bytes::Bytes(std::span<const std::byte> source) : size_(source.size()) {
  static constexpr std::align_val_t kAlignment{64};
  auto* copy = static_cast<std::byte*>(::operator new(size_, kAlignment));
  data_.reset(copy, [](std::byte* bytes) { ::operator delete(bytes, kAlignment); });
  std::ranges::copy(source, copy);
}

}  // namespace pronghorn
