#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "plugin/abi/values.h"

// The machine as PJRT sees it: one process with one device.
namespace pronghorn::plugin {

// Under any other name, JAX lowers no callbacks or LAPACK calls and donates nothing.
inline constexpr std::string_view kPlatformName = "cpu";

// The kinds that XLA:CPU has, the default first. All are the same memory.
inline constexpr auto kMemoryKinds =
    std::to_array<std::string_view>({"device", "pinned_host", "unpinned_host"});

// The position in kMemoryKinds; an empty name is the default.
int memory_kind_id(std::string_view kind);

struct DeviceDescription {
  int id = 0;
  std::string name = "CpuDevice(id=0)";
  std::string short_name = "cpu:0";
};

struct Topology {
  Topology() = default;
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;

  DeviceDescription device;
  std::array<DeviceDescription*, 1> devices = {&device};
};

struct Device;

class Memory : public abi::MemoryHandle {
 public:
  Memory(Device& device, int kind_id);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  int id() const;
  int kind_id() const { return kind_id_; }
  const std::string& name() const { return name_; }
  Device* const& device() const { return device_; }

 private:
  static const Methods kMethods;

  Device* device_;
  int kind_id_;
  std::string name_;
  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<void>> user_data_;
};

struct Device {
  explicit Device(DeviceDescription& description) : description(&description) {}
  Memory* default_memory() const { return memories[0]; }

  DeviceDescription* description;
  std::array<Memory, kMemoryKinds.size()> owned_memories = {{{*this, 0}, {*this, 1}, {*this, 2}}};
  std::array<Memory*, kMemoryKinds.size()> memories = {&owned_memories[0], &owned_memories[1],
                                                       &owned_memories[2]};
};

struct Client {
  // Throws if there is no such device.
  Device* find_device(int64_t id);

  Topology topology;
  Device device{topology.device};
  std::array<Device*, 1> devices = {&device};
};

}  // namespace pronghorn::plugin
