#include "plugin/client.h"

#include <algorithm>

#include "base/error.h"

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

Device* Client::find_device(int64_t id) {
  require(id == device.description->id, "there is no device {}: Pronghorn has one device", id);
  return &device;
}

}  // namespace pronghorn::plugin
