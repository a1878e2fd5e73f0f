#include "runtime/devices/gloo_network.h"

#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>
#include <gloo/transport/unbound_buffer.h>

#include <atomic>
#include <vector>

#include "base/error.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include <mutex>

#include <thread>

namespace pronghorn::runtime {
namespace {

using gloo::transport::UnboundBuffer;
using namespace std::chrono_literals;

class Store final : public gloo::rendezvous::Store {
 public:
  explicit Store(const Rendezvous& rendezvous) : rendezvous_(rendezvous) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    rendezvous_.put("gloo/" + key, {data.begin(), data.end()});
  }
  std::vector<char> get(const std::string& key) override {
    const std::string value = rendezvous_.get("gloo/" + key);
    return {value.begin(), value.end()};
  }
  using gloo::rendezvous::Store::wait;
  void wait(const std::vector<std::string>& /*keys*/) override {}  // get() does

 private:
  const Rendezvous& rendezvous_;
};

// Gloo ends the process if a message is longer than its receiver expects, so sizes must match too.
uint64_t slot_of(const Network::Message& message) {
  return message.tag ^ message.bytes.size() * 0x9E3779B97F4A7C15;
}

// Gloo closes its connections when a wait times out, so a wait cannot be taken in short pieces.
// Instead a thread keeps aborting it, which does no harm.
class Waiter {
 public:
  explicit Waiter(std::chrono::seconds timeout) : timeout_(timeout) {}

  void wait(UnboundBuffer& buffer, bool is_received, absl::FunctionRef<void()> look_up) {
    const Clock::time_point deadline = Clock::now() + timeout_;
    {
      const std::lock_guard lock(mutex_);
      awaited_.push_back(&buffer);
    }
    const absl::Cleanup forget = [&] {
      const std::lock_guard lock(mutex_);
      std::erase(awaited_, &buffer);
    };
    while (true) {
      const auto left =
          std::max(std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()), 1ms);
      if (is_received ? buffer.waitRecv(left) : buffer.waitSend(left)) return;
      look_up();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr auto kPeriod = 200ms;

  void keep_aborting(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(kPeriod);
      const std::lock_guard lock(mutex_);
      for (UnboundBuffer* buffer : awaited_) {
        buffer->abortWaitRecv();
        buffer->abortWaitSend();
      }
    }
  }

  std::chrono::seconds timeout_;
  std::mutex mutex_;
  std::vector<UnboundBuffer*> awaited_;
  std::jthread thread_{[this](const std::stop_token& stop) { keep_aborting(stop); }};
};

class GlooNetwork final : public Network {
 public:
  GlooNetwork(const GlooOptions& options, const Rendezvous& rendezvous)
      : context_(options.process, options.process_count),
        timeout_(options.timeout),
        waiter_(options.timeout) {
    context_.setTimeout(options.timeout);
    std::shared_ptr<gloo::transport::Device> device =
        gloo::transport::tcp::CreateDevice(options.address.c_str());
    Store store(rendezvous);
    context_.connectFullMesh(store, device);
  }

  void transfer(std::span<const Message> sends, std::span<const Message> receives,
                absl::FunctionRef<void()> look_up) override {
    if (is_disconnected_) {
      fail(Code::kUnavailable, "this process left the job when an earlier computation failed");
    }
    std::vector<std::unique_ptr<UnboundBuffer>> buffers;
    int32_t peer = 0;
    const auto open = [&](const Message& message) {
      peer = message.peer;
      buffers.push_back(context_.createUnboundBuffer(message.bytes.data(), message.bytes.size()));
      return buffers.back().get();
    };
    try {
      for (const Message& message : receives) open(message)->recv(message.peer, slot_of(message));
      for (const Message& message : sends) open(message)->send(message.peer, slot_of(message));
      for (size_t i = 0; i < buffers.size(); ++i) {
        const bool is_received = i < receives.size();
        peer = (is_received ? receives[i] : sends[i - receives.size()]).peer;
        waiter_.wait(*buffers[i], is_received, look_up);
      }
    } catch (const Error&) {
      disconnect();
      throw;
    } catch (const std::exception& error) {
      disconnect();
      fail(Code::kUnavailable,
           "process {} has failed, or did not reach this collective within {} s "
           "(PRONGHORN_PEER_TIMEOUT): {}",
           peer, timeout_.count(), error.what());
    }
  }

  void disconnect() override {
    if (!is_disconnected_.exchange(true)) context_.closeConnections();
  }

 private:
  gloo::rendezvous::Context context_;
  std::chrono::seconds timeout_;
  Waiter waiter_;
  std::atomic<bool> is_disconnected_ = false;
};

}  // namespace

std::unique_ptr<Network> connect_with_gloo(const GlooOptions& options,
                                           const Rendezvous& rendezvous) try {
  return std::make_unique<GlooNetwork>(options, rendezvous);
} catch (const std::exception& error) {
  fail(Code::kUnavailable, "process {} at {} could not connect to the other processes: {}",
       options.process, options.address, error.what());
}

}  // namespace pronghorn::runtime
