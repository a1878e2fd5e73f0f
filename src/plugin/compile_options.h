#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pronghorn::plugin {

// What we need of XLA's CompileOptionsProto. The rest tunes XLA, and changes no result.
struct CompileOptions {
  // Throws if the message is malformed or asks for more than one device.
  static CompileOptions parse(std::string_view proto);

  // As a DeviceAssignmentProto; empty for a portable executable.
  std::string device_assignment() const;

  std::string proto;
  bool is_portable = false;  // whether each run names its device
  int64_t device_id = 0;
};

}  // namespace pronghorn::plugin
