// The plugin itself, its client, and the client's devices, memories and topology.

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

void require_no_options(Attributes options) {
  if (options.size == 0) return;
  fail(Code::kInvalidArgument, "Pronghorn has no option '{}'", options.data->name.view());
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
    require_no_options(args.options);
    args.client = new Client;
  });
  table.define<Client_Destroy>([](Client* client) { delete client; });
  table.define<Client_PlatformName>([](const Client&) -> Text { return kPlatformName; });
  table.define<Client_PlatformVersion>([](const Client&) -> Text { return build_identity(); });
  table.define<Client_ProcessIndex>([](const Client&) { return 0; });
  table.define<Client_UpdateGlobalProcessInfo>([](const Client& /*has no peers*/) {});
  table.define<Client_TopologyDescription>([](Client& client) { return &client.topology; });

  const auto devices = [](const Client& client) -> List<Device* const> { return client.devices; };
  table.define<Client_Devices>(devices);
  table.define<Client_AddressableDevices>(devices);
  const auto look_up = [](abi::ClientLookupDevice& args) {
    args.device = given(args.client, "client").find_device(args.id);
  };
  table.define<Client_LookupDevice>(look_up);
  table.define<Client_LookupAddressableDevice>(look_up);
  table.define<Client_AddressableMemories>(
      [](const Client& client) -> List<Memory* const> { return client.device.memories; });
  table.define<Client_DefaultDeviceAssignment>([](abi::ClientDefaultDeviceAssignment& args) {
    require(args.replicas == 1 && args.partitions == 1,
            "{} replicas of {} partitions do not fit on Pronghorn's one device", args.replicas,
            args.partitions);
    require(args.assignment.size >= 1, "there is no room for the device assignment");
    given(args.assignment.data, "assignment") = given(args.client, "client").topology.device.id;
  });
}

void define_device_description(FunctionTable& table) {
  using Description = const DeviceDescription;
  table.define<DeviceDescription_Id>([](Description& device) { return device.id; });
  table.define<DeviceDescription_ProcessIndex>([](Description&) { return 0; });
  table.define<DeviceDescription_Kind>([](Description&) -> Text { return kPlatformName; });
  table.define<DeviceDescription_ToString>([](Description& device) -> Text { return device.name; });
  table.define<DeviceDescription_DebugString>(
      [](Description& device) -> Text { return device.short_name; });
  table.define<DeviceDescription_Attributes>(
      [](Description&) { return abi::CountedList<const abi::NamedValue>{}; });
}

void define_device(FunctionTable& table) {
  table.define<Device_GetDescription>([](const Device& device) { return device.description; });
  table.define<Device_IsAddressable>([](const Device&) { return true; });
  table.define<Device_LocalHardwareId>([](const Device& device) { return device.description->id; });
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

// There is one topology, so the build's identity says all that there is to say about it.
void define_topology(FunctionTable& table) {
  table.define<TopologyDescription_Create>([](abi::TopologyCreate& args) {
    require_no_options(args.options);
    args.topology = new Topology;
  });
  table.define<TopologyDescription_Destroy>([](Topology* topology) { delete topology; });
  table.define<TopologyDescription_PlatformName>(
      [](const Topology&) -> Text { return kPlatformName; });
  table.define<TopologyDescription_PlatformVersion>(
      [](const Topology&) -> Text { return build_identity(); });
  table.define<TopologyDescription_GetDeviceDescriptions>(
      [](const Topology& topology) -> List<DeviceDescription* const> { return topology.devices; });
  table.define<TopologyDescription_Attributes>([](const Topology&) { return Attributes{}; });
  table.define<TopologyDescription_GetMemorySpaceKindIds>([](const Topology&) -> List<const int> {
    static constexpr std::array<int, kMemoryKinds.size()> kIds = {0, 1, 2};
    return kIds;
  });
  table.define<TopologyDescription_Fingerprint>(
      [](const Topology&) -> uint64_t { return std::hash<std::string>()(build_identity()); });
  table.define<TopologyDescription_Serialize>(
      [](const Topology&) { return abi::OwnedText::of(build_identity()); });
  table.define<TopologyDescription_Deserialize>([](abi::TopologyDeserialize& args) {
    require(args.bytes.view() == build_identity(), "the topology was not serialized by {}",
            build_identity());
    args.topology = new Topology;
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
