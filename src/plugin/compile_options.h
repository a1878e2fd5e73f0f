#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sharding/options.h"

namespace pronghorn::plugin {

// What we need of XLA's CompileOptionsProto. The rest tunes XLA, and changes no result.
struct CompileOptions {
  // Throws if the message is malformed.
  static CompileOptions parse(std::string_view proto);

  std::string proto;
  bool is_portable = false;  // whether each run names its device
  sharding::Options sharding;
  std::vector<int64_t> device_ids;  // by replica, then partition; empty for the client to choose
};

// A DeviceAssignmentProto.
std::string encode_device_assignment(DeviceCounts counts, const std::vector<int64_t>& device_ids);

}  // namespace pronghorn::plugin
