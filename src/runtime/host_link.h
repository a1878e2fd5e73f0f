#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/shape.h"
#include "runtime/context.h"

namespace pronghorn::runtime {

// What the caller offers one device's run while it lasts. Arrays are dense and row-major.
class HostLink {
 public:
  virtual ~HostLink() = default;

  virtual void send(int64_t channel, std::span<const std::byte> data) = 0;
  virtual void outfeed(const ArrayType& type, std::span<const std::byte> data) = 0;
  // These wait, and attend to the context meanwhile.
  virtual void receive(Context& context, int64_t channel, std::span<std::byte> data) = 0;
  virtual void infeed(Context& context, const ArrayType& type, std::span<std::byte> data) = 0;

  // The key of the run's next random draw, if the caller gave it a seed.
  virtual std::optional<uint64_t> next_key(const Context& context) = 0;
};

}  // namespace pronghorn::runtime
