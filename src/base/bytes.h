#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace pronghorn {

// Immutable bytes with shared ownership, so that a large constant is never copied between stages.
class Bytes {
 public:
  Bytes() = default;
  // A 64-byte aligned copy.
  explicit Bytes(std::span<const std::byte> source);
  // Shares `data`, which must be as aligned.
  Bytes(std::shared_ptr<const std::byte> data, size_t size) : data_(std::move(data)), size_(size) {}

  const std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::span<const std::byte> span() const { return {data(), size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size_}; }

  bool operator==(const Bytes& other) const {
    return (data() == other.data() && size() == other.size()) || text() == other.text();
  }

 private:
  std::shared_ptr<const std::byte> data_;
  size_t size_ = 0;
};

}  // namespace pronghorn
