#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace pronghorn::runtime {

inline constexpr int64_t kAlignment = 64;

// Uninitialised memory from a process-wide, bounded cache: fresh pages cost more than most kernels.
class Allocation {
 public:
  Allocation() = default;
  // Throws RESOURCE_EXHAUSTED. The address is never null, even for no bytes. It is aligned, though
  // under PRONGHORN_GUARD only as far as `bytes` is.
  explicit Allocation(int64_t bytes);
  Allocation(Allocation&& other) noexcept { swap(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Allocation();

  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  void swap(Allocation& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  std::byte* data_ = nullptr;
  int64_t size_ = 0;
};

// Throws RESOURCE_EXHAUSTED unless allocations of this total would fit. Each alone cannot tell,
// because the kernel counts no page until it is touched.
void require_room(int64_t bytes);

struct MemoryStats {
  int64_t bytes_in_use;
  int64_t peak_bytes_in_use;
  int64_t bytes_cached;
};

MemoryStats memory_stats();

}  // namespace pronghorn::runtime
