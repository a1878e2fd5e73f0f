#include "plugin/topology.h"

#include <fmt/format.h>

#include <sstream>
#include <utility>

#include "base/error.h"
#include "plugin/build_identity.h"

namespace pronghorn::plugin {

DeviceDescription::DeviceDescription(int process, int local_index)
    : process(process),
      local_index(local_index),
      id(process * kMaxDevicesInProcess + local_index),
      name(fmt::format("CpuDevice(id={})", id)),
      short_name(fmt::format("cpu:{}", id)) {}

Topology::Topology(std::vector<int64_t> device_counts) : device_counts_(std::move(device_counts)) {
  require(!device_counts_.empty() && device_counts_.size() <= kMaxProcesses,
          "a job has from 1 to {} processes, not {}", kMaxProcesses, device_counts_.size());
  for (int process = 0; process < std::ssize(device_counts_); ++process) {
    const int64_t count = device_counts_[process];
    require(count >= 1 && count <= kMaxDevicesInProcess,
            "a process has from 1 to {} devices, not {}", kMaxDevicesInProcess, count);
    for (int index = 0; index < count; ++index) owned_.emplace_back(process, index);
  }
  for (DeviceDescription& device : owned_) devices_.push_back(&device);
}

std::string Topology::serialize() const {
  return fmt::format("{}\n{}", build_identity(), fmt::join(device_counts_, " "));
}

std::vector<int64_t> Topology::deserialize(std::string_view bytes) {
  const std::string heading = build_identity() + "\n";
  require(bytes.starts_with(heading), "the topology was not serialized by {}", build_identity());
  std::istringstream text{std::string(bytes.substr(heading.size()))};
  std::vector<int64_t> counts;
  for (int64_t count = 0; text >> count;) counts.push_back(count);
  require(text.eof(), "the serialized topology is damaged");
  return counts;
}

}  // namespace pronghorn::plugin
