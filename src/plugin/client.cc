#include "plugin/client.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

#include <thread>

namespace pronghorn::plugin {

int memory_kind_id(std::string_view kind) {
  if (kind.empty()) return 0;
  const auto* found = std::ranges::find(kMemoryKinds, kind);
  require(found != kMemoryKinds.end(), "a CPU has no memory of kind '{}'", kind);
  return static_cast<int>(found - kMemoryKinds.begin());
}

const Memory::Methods Memory::kMethods = {
    .header = {sizeof(Methods)},
    .instance_size = sizeof(MemoryHandle),
    .get_user_data = [](MemoryHandle* handle, const void* key) noexcept -> void* {
      auto& memory = static_cast<Memory&>(*handle);
      const std::lock_guard lock(memory.mutex_);
      const auto found = memory.user_data_.find(key);
      return found == memory.user_data_.end() ? nullptr : found->second.get();
    },
    .set_user_data =
        [](MemoryHandle* handle, const void* key, void* data, void (*free)(void*)) noexcept {
          auto& memory = static_cast<Memory&>(*handle);
          const std::lock_guard lock(memory.mutex_);
          memory.user_data_[key].reset(data, free != nullptr ? free : [](void*) {});
        },
};

Memory::Memory(Device& device, int kind_id)
    : MemoryHandle{&kMethods},
      device_(&device),
      kind_id_(kind_id),
      name_(fmt::format("CpuMemory(id={}, kind={})", id(), kMemoryKinds[kind_id])) {}

int Memory::id() const {
  return device_->description->id * static_cast<int>(kMemoryKinds.size()) + kind_id_;
}

Device& Device::local() {
  require(is_addressable, "{} is in another process", description->name);
  return *this;
}

Client::Client(Job job) : job_(std::move(job)), topology_(job_.device_counts) {
  for (DeviceDescription* description : topology_.devices()) {
    Device& device =
        owned_devices_.emplace_back(*description, description->process == job_.process);
    devices_.push_back(&device);
    if (!device.is_addressable) continue;
    addressable_devices_.push_back(&device);
    for (Memory* memory : device.memories) addressable_memories_.push_back(memory);
  }
}

void Client::destroy(Client* client) {
  if (client == nullptr) return;
  for (Device* device : client->devices_) device->backlog.close();
  // Its queues still count a waiter that will never leave, so they cannot be destroyed.
  const auto is_orphaned = [](const Device* device) { return device->backlog.is_orphaned(); };
  if (std::ranges::any_of(client->devices_, is_orphaned)) return;
  const auto finish = [client] {
    for (Device* device : client->devices_) device->backlog.wait_until_empty();
    delete client;
  };
  Backlog::Working::is_this_thread() ? std::thread(finish).detach() : finish();
}

Device* Client::find_device(int64_t id) const {
  const auto id_of = [](const Device* device) { return device->description->id; };
  const auto found = std::ranges::lower_bound(devices_, id, {}, id_of);
  require(found != devices_.end() && id_of(*found) == id, "there is no device {}", id);
  return *found;
}

Device* Client::find_addressable_device(int64_t local_index) const {
  require(local_index >= 0 && local_index < std::ssize(addressable_devices_),
          "there is no device {} among this process's {}", local_index,
          addressable_devices_.size());
  return addressable_devices_[local_index];
}

std::vector<int64_t> Client::default_assignment(DeviceCounts counts) const {
  require(counts.replicas >= 1 && counts.partitions >= 1 && counts.total() <= std::ssize(devices_),
          "{} replicas of {} partitions do not fit on {} devices", counts.replicas,
          counts.partitions, devices_.size());
  const bool fit_here = counts.total() <= std::ssize(addressable_devices_);
  std::vector<int64_t> ids;
  for (const Device* device :
       (fit_here ? addressable_devices() : devices()).first(counts.total())) {
    ids.push_back(device->description->id);
  }
  return ids;
}

}  // namespace pronghorn::plugin
