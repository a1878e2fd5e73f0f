#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/signature.h"
#include "plugin/abi/values.h"
#include "plugin/backlog.h"
#include "plugin/feed.h"
#include "plugin/job.h"
#include "plugin/topology.h"

// The machine as PJRT sees it. Devices are only names: all share the process's memory and threads.
namespace pronghorn::plugin {

// Under any other name, JAX lowers no callbacks or LAPACK calls and donates nothing.
inline constexpr std::string_view kPlatformName = "cpu";

// The kinds that XLA:CPU has, the default first. All are the same memory.
inline constexpr auto kMemoryKinds =
    std::to_array<std::string_view>({"device", "pinned_host", "unpinned_host"});

// The position in kMemoryKinds; an empty name is the default.
int memory_kind_id(std::string_view kind);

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
  Device(DeviceDescription& description, bool is_addressable)
      : description(&description), is_addressable(is_addressable) {}
  Memory* default_memory() const { return memories[0]; }
  // Throws if it is in another process.
  Device& local();

  DeviceDescription* description;
  bool is_addressable;  // whether it is in this process
  std::array<Memory, kMemoryKinds.size()> owned_memories = {{{*this, 0}, {*this, 1}, {*this, 2}}};
  std::array<Memory*, kMemoryKinds.size()> memories = {&owned_memories[0], &owned_memories[1],
                                                       &owned_memories[2]};
  Feed infeed{"infeed"};
  Feed outfeed{"outfeed"};
  Backlog backlog;  // the runs that wait for the host
};

class Client {
 public:
  explicit Client(Job job = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // Cancels the runs that wait for the host, and waits for them to end unless one of them is
  // calling.
  static void destroy(Client* client);

  const Job& job() const { return job_; }
  Topology& topology() { return topology_; }
  std::span<Device* const> devices() const { return devices_; }
  std::span<Device* const> addressable_devices() const { return addressable_devices_; }
  std::span<Memory* const> addressable_memories() const { return addressable_memories_; }

  // These throw if there are no such devices.
  Device* find_device(int64_t id) const;
  Device* find_addressable_device(int64_t local_index) const;
  // Ids by replica, then partition: of this process's devices if it has enough.
  std::vector<int64_t> default_assignment(DeviceCounts counts) const;

 private:
  ~Client() = default;

  Job job_;
  Topology topology_;
  std::deque<Device> owned_devices_;
  std::vector<Device*> devices_;  // by ascending id
  std::vector<Device*> addressable_devices_;
  std::vector<Memory*> addressable_memories_;
};

}  // namespace pronghorn::plugin
