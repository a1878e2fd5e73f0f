#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "plugin/abi/arguments.h"
#include "runtime/devices/network.h"

namespace pronghorn::plugin {

// What a client or a topology is asked to have. The names of the options are those of XLA's
// plugins.
struct JobOptions {
  // Throws if an option is unknown, of the wrong type or out of range.
  static JobOptions parse(abi::List<const abi::NamedValue> options);

  int64_t devices = 1;    // "cpu_device_count", in this process
  int64_t process = 0;    // "node_id"
  int64_t processes = 1;  // "num_nodes"
  std::string address;    // "address": the local one at which the other processes reach this one
};

// The processes that compute together, as one of them sees them.
struct Job {
  // With several processes, this waits until all have called it.
  static Job join(const JobOptions& options, const abi::KeyValueStore& store);

  int process = 0;
  std::vector<int64_t> device_counts = {1};   // by process
  std::shared_ptr<runtime::Network> network;  // null for one process
};

}  // namespace pronghorn::plugin
