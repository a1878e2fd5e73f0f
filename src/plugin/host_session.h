#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "plugin/abi/arguments.h"
#include "plugin/client.h"
#include "runtime/host_link.h"

namespace pronghorn::plugin {

// The caller's functions for one device's `send` and `recv` operations.
struct HostCallbacks {
  std::span<const abi::SendCallback> sends;
  std::span<const abi::ReceiveCallback> receives;
};

// Joins one device's run to its feeds and to the caller's callbacks.
class HostSession final : public runtime::HostLink {
 public:
  HostSession(Device& device, HostCallbacks callbacks, std::optional<uint64_t> seed)
      : device_(device), callbacks_(callbacks), seed_(seed) {}

  void send(int64_t channel, std::span<const std::byte> data) override;
  void outfeed(const ArrayType& type, std::span<const std::byte> data) override;
  void receive(runtime::Context& context, int64_t channel, std::span<std::byte> data) override;
  void infeed(runtime::Context& context, const ArrayType& type, std::span<std::byte> data) override;
  std::optional<uint64_t> next_key(const runtime::Context& context) override;

 private:
  void look_up(runtime::Context& context) const;

  Device& device_;
  HostCallbacks callbacks_;
  std::optional<uint64_t> seed_;
  uint64_t draws_ = 0;
};

}  // namespace pronghorn::plugin
