#include "plugin/host_session.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "plugin/error_handle.h"
#include "plugin/receive_stream.h"
#include "runtime/attention.h"

namespace pronghorn::plugin {
namespace {

template <typename Callback>
const Callback& callback_for(std::span<const Callback> callbacks, int64_t channel,
                             std::string_view kind) {
  const auto found = std::ranges::find(callbacks, channel, &Callback::channel);
  require(found != callbacks.end() && found->function != nullptr,
          "the run has no {} callback for channel {}", kind, channel);
  return *found;
}

// The devices of one run may call from different threads.
void call_back(absl::FunctionRef<void()> callback) {
  runtime::call_out([&] {
    const Backlog::Working working;
    callback();
  });
}

}  // namespace

// The callback owns its chunk, and may keep it beyond the run.
void HostSession::send(int64_t channel, std::span<const std::byte> data) {
  const abi::SendCallback& callback = callback_for(callbacks_.sends, channel, "send");
  auto* copy = new std::byte[data.size()];
  std::ranges::copy(data, copy);
  abi::Chunk chunk = {{copy, data.size()}, [](void* bytes, void* /*argument*/) {
                        delete[] static_cast<std::byte*>(bytes);
                      }};
  abi::ErrorHandle* error = nullptr;
  call_back([&] {
    error = callback.function(&chunk, &kMakeError, data.size(), true, callback.argument);
  });
  throw_if_failed(error, "the send callback failed");
}

void HostSession::outfeed(const ArrayType& type, std::span<const std::byte> data) {
  device_.outfeed.push(type, data);
}

void HostSession::receive(runtime::Context& context, int64_t channel, std::span<std::byte> data) {
  const abi::ReceiveCallback& callback = callback_for(callbacks_.receives, channel, "recv");
  const ReceiveStream stream(std::ssize(data));
  call_back([&] { callback.function(new ReceiveStream(stream), callback.argument); });
  stream.read(data, [&] { look_up(context); });
}

void HostSession::infeed(runtime::Context& context, const ArrayType& type,
                         std::span<std::byte> data) {
  device_.infeed.pop(type, data, [&] { look_up(context); });
}

std::optional<uint64_t> HostSession::next_key(const runtime::Context& context) {
  if (!seed_) return std::nullopt;
  const std::array<uint64_t, 2> position = {static_cast<uint64_t>(context.device_index), draws_++};
  return XXH3_64bits_withSeed(position.data(), sizeof(position), *seed_);
}

void HostSession::look_up(runtime::Context& context) const {
  if (device_.backlog.is_closing()) fail(Code::kCancelled, "the client was destroyed");
  if (*context.attention != 0) context.attend(context);
}

}  // namespace pronghorn::plugin
