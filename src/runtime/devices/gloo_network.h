#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "runtime/devices/network.h"

namespace pronghorn::runtime {

// The key-value store through which the processes of a job find each other.
struct Rendezvous {
  std::function<void(const std::string& key, const std::string& value)> put;
  std::function<std::string(const std::string& key)> get;  // waits until the key is there
};

struct GlooOptions {
  int32_t process = 0;
  int32_t process_count = 1;
  std::string address;                // the one local address to listen on
  std::chrono::seconds timeout = {};  // for any one message
};

// Connects to every other process over TCP, and then stops listening. Throws UNAVAILABLE.
std::unique_ptr<Network> connect_with_gloo(const GlooOptions& options,
                                           const Rendezvous& rendezvous);

}  // namespace pronghorn::runtime
