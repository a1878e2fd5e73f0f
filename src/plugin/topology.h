#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pronghorn::plugin {

// Ids are numbered as XLA:CPU numbers them, each process from a multiple of this.
inline constexpr int kMaxDevicesInProcess = 2048;
inline constexpr int kMaxProcesses = 1 << 16;

struct DeviceDescription {
  DeviceDescription(int process, int local_index);

  int process;
  int local_index;
  int id;
  std::string name;
  std::string short_name;
};

// The devices of a job, whether or not it is running.
class Topology {
 public:
  // Takes the number of devices in each process. Throws if there are too many or none.
  explicit Topology(std::vector<int64_t> device_counts = {1});
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;

  std::span<DeviceDescription* const> devices() const { return devices_; }

  std::string serialize() const;
  // The argument for the constructor.
  static std::vector<int64_t> deserialize(std::string_view bytes);

 private:
  std::vector<int64_t> device_counts_;
  std::vector<DeviceDescription> owned_;
  std::vector<DeviceDescription*> devices_;
};

}  // namespace pronghorn::plugin
