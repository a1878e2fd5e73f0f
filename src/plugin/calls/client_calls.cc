// The plugin itself, its client, and the client's devices, memories and topology.

#include <algorithm>
#include <functional>

#include "plugin/build_identity.h"
#include "plugin/calls/function_table.h"
#include "plugin/client.h"
#include "runtime/allocator.h"
#include "stablehlo/reader.h"

namespace pronghorn::plugin {
namespace {

using enum abi::Slot;
using abi::List;
using abi::Text;
using Attributes = List<const abi::NamedValue>;

template <typename T>
List<T> as_list(std::span<T> items) {
  return items;
}

void define_plugin(FunctionTable& table) {
  // A bad PRONGHORN_TARGET is reported here, since jaxlib aborts if a getter fails.
  table.define<Plugin_Initialize>([] { build_identity(); });
  table.define<Plugin_Attributes>([]() -> Attributes {
    // jaxlib writes programs at the lower of its versions and ours.
    static const std::array attributes = {
        abi::NamedValue::of("stablehlo_current_version", stablehlo::kCurrentVersion),
        abi::NamedValue::of("stablehlo_minimum_version", stablehlo::kMinimumVersion),
        abi::NamedValue::of("sdy_current_version", stablehlo::kShardyVersion)};
    return attributes;
  });
}

void define_client(FunctionTable& table) {
  table.define<Client_Create>([](abi::ClientCreate& args) {
    args.client = new Client(Job::join(JobOptions::parse(args.options), args.store));
  });
  table.define<Client_Destroy>([](Client* client) { Client::destroy(client); });
  table.define<Client_PlatformName>([](const Client&) -> Text { return kPlatformName; });
  table.define<Client_PlatformVersion>([](const Client&) -> Text { return build_identity(); });
  table.define<Client_ProcessIndex>([](const Client& client) { return client.job().process; });
  // A lost peer shows as a broken connection, sooner than the coordinator could say.
  table.define<Client_UpdateGlobalProcessInfo>([](const Client&) {});
  table.define<Client_TopologyDescription>([](Client& client) { return &client.topology(); });

  table.define<Client_Devices>([](const Client& client) { return as_list(client.devices()); });
  table.define<Client_AddressableDevices>(
      [](const Client& client) { return as_list(client.addressable_devices()); });
  table.define<Client_LookupDevice>([](abi::ClientLookupDevice& args) {
    args.device = given(args.client, "client").find_device(args.id);
  });
  table.define<Client_LookupAddressableDevice>([](abi::ClientLookupDevice& args) {
    args.device = given(args.client, "client").find_addressable_device(args.id);
  });
  table.define<Client_AddressableMemories>(
      [](const Client& client) { return as_list(client.addressable_memories()); });
  table.define<Client_DefaultDeviceAssignment>([](abi::ClientDefaultDeviceAssignment& args) {
    const std::vector<int64_t> ids =
        given(args.client, "client").default_assignment({args.replicas, args.partitions});
    require(args.assignment.size >= ids.size(), "there is no room for the device assignment");
    std::ranges::copy(ids, &given(args.assignment.data, "assignment"));
  });
}

void define_device_description(FunctionTable& table) {
  using Description = const DeviceDescription;
  table.define<DeviceDescription_Id>([](Description& device) { return device.id; });
  table.define<DeviceDescription_ProcessIndex>([](Description& device) { return device.process; });
  table.define<DeviceDescription_Kind>([](Description&) -> Text { return kPlatformName; });
  table.define<DeviceDescription_ToString>([](Description& device) -> Text { return device.name; });
  table.define<DeviceDescription_DebugString>(
      [](Description& device) -> Text { return device.short_name; });
  table.define<DeviceDescription_Attributes>(
      [](Description&) { return abi::CountedList<const abi::NamedValue>{}; });
}

void define_device(FunctionTable& table) {
  table.define<Device_GetDescription>([](const Device& device) { return device.description; });
  table.define<Device_IsAddressable>([](const Device& device) { return device.is_addressable; });
  table.define<Device_LocalHardwareId>(
      [](const Device& device) { return device.description->local_index; });
  table.define<Device_DefaultMemory>([](const Device& device) { return device.default_memory(); });
  table.define<Device_AddressableMemories>(
      [](const Device& device) -> List<Memory* const> { return device.memories; });
  table.define<Device_GetAttributes>(
      [](const Device&) { return abi::DeviceAttributes{.deleter = [](void*) {}}; });
  table.define<Device_MemoryStats>([](const Device&) {
    const runtime::MemoryStats stats = runtime::memory_stats();
    return abi::DeviceMemoryStats{.bytes_in_use = stats.bytes_in_use,
                                  .peak_bytes_in_use = {stats.peak_bytes_in_use, true},
                                  .pool_bytes = {stats.bytes_in_use + stats.bytes_cached, true}};
  });
}

void define_memory(FunctionTable& table) {
  table.define<Memory_Id>([](const Memory& memory) { return memory.id(); });
  table.define<Memory_Kind_Id>([](const Memory& memory) { return memory.kind_id(); });
  table.define<Memory_Kind>(
      [](const Memory& memory) -> Text { return kMemoryKinds[memory.kind_id()]; });
  const auto name = [](const Memory& memory) -> Text { return memory.name(); };
  table.define<Memory_ToString>(name);
  table.define<Memory_DebugString>(name);
  table.define<Memory_AddressableByDevices>(
      [](const Memory& memory) { return List<Device* const>(&memory.device(), 1); });
}

void define_topology(FunctionTable& table) {
  table.define<TopologyDescription_Create>([](abi::TopologyCreate& args) {
    const JobOptions job = JobOptions::parse(args.options);
    args.topology = new Topology(std::vector(job.processes, job.devices));
  });
  table.define<TopologyDescription_Destroy>([](Topology* topology) { delete topology; });
  table.define<TopologyDescription_PlatformName>(
      [](const Topology&) -> Text { return kPlatformName; });
  table.define<TopologyDescription_PlatformVersion>(
      [](const Topology&) -> Text { return build_identity(); });
  table.define<TopologyDescription_GetDeviceDescriptions>(
      [](const Topology& topology) { return as_list(topology.devices()); });
  table.define<TopologyDescription_Attributes>([](const Topology&) { return Attributes{}; });
  table.define<TopologyDescription_GetMemorySpaceKindIds>([](const Topology&) -> List<const int> {
    static constexpr std::array<int, kMemoryKinds.size()> kIds = {0, 1, 2};
    return kIds;
  });
  table.define<TopologyDescription_Fingerprint>([](const Topology& topology) -> uint64_t {
    return std::hash<std::string>()(topology.serialize());
  });
  table.define<TopologyDescription_Serialize>(
      [](const Topology& topology) { return abi::OwnedText::of(topology.serialize()); });
  table.define<TopologyDescription_Deserialize>([](abi::TopologyDeserialize& args) {
    args.topology = new Topology(Topology::deserialize(args.bytes.view()));
  });
}

}  // namespace

void define_client_calls(FunctionTable& table) {
  define_plugin(table);
  define_client(table);
  define_device_description(table);
  define_device(table);
  define_memory(table);
  define_topology(table);
}

}  // namespace pronghorn::plugin
