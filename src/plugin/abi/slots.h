#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The functions of PJRT and of the extensions that we have, in the order of their tables and named
// as in `pjrt_c_api.h`, less the prefix.
// clang-format off
#define PRONGHORN_CORE_SLOTS(X) \
  X(Error_Destroy) X(Error_Message) X(Error_GetCode) X(Plugin_Initialize) X(Plugin_Attributes) \
  X(Event_Destroy) X(Event_IsReady) X(Event_Error) X(Event_Await) X(Event_OnReady) \
  X(Client_Create) X(Client_Destroy) X(Client_PlatformName) X(Client_ProcessIndex) \
  X(Client_PlatformVersion) X(Client_Devices) X(Client_AddressableDevices) \
  X(Client_LookupDevice) X(Client_LookupAddressableDevice) X(Client_AddressableMemories) \
  X(Client_Compile) X(Client_DefaultDeviceAssignment) X(Client_BufferFromHostBuffer) \
  X(DeviceDescription_Id) X(DeviceDescription_ProcessIndex) X(DeviceDescription_Attributes) \
  X(DeviceDescription_Kind) X(DeviceDescription_DebugString) X(DeviceDescription_ToString) \
  X(Device_GetDescription) X(Device_IsAddressable) X(Device_LocalHardwareId) \
  X(Device_AddressableMemories) X(Device_DefaultMemory) X(Device_MemoryStats) X(Memory_Id) \
  X(Memory_Kind) X(Memory_DebugString) X(Memory_ToString) X(Memory_AddressableByDevices) \
  X(Executable_Destroy) X(Executable_Name) X(Executable_NumReplicas) X(Executable_NumPartitions) \
  X(Executable_NumOutputs) X(Executable_SizeOfGeneratedCodeInBytes) \
  X(Executable_GetCostAnalysis) X(Executable_OutputMemoryKinds) X(Executable_OptimizedProgram) \
  X(Executable_Serialize) X(LoadedExecutable_Destroy) X(LoadedExecutable_GetExecutable) \
  X(LoadedExecutable_AddressableDevices) X(LoadedExecutable_Delete) \
  X(LoadedExecutable_IsDeleted) X(LoadedExecutable_Execute) X(Executable_DeserializeAndLoad) \
  X(LoadedExecutable_Fingerprint) X(Buffer_Destroy) X(Buffer_ElementType) X(Buffer_Dimensions) \
  X(Buffer_UnpaddedDimensions) X(Buffer_DynamicDimensionIndices) X(Buffer_GetMemoryLayout) \
  X(Buffer_OnDeviceSizeInBytes) X(Buffer_Device) X(Buffer_Memory) X(Buffer_Delete) \
  X(Buffer_IsDeleted) X(Buffer_CopyToDevice) X(Buffer_ToHostBuffer) X(Buffer_IsOnCpu) \
  X(Buffer_ReadyEvent) X(Buffer_UnsafePointer) X(Buffer_IncreaseExternalReferenceCount) \
  X(Buffer_DecreaseExternalReferenceCount) X(Buffer_OpaqueDeviceMemoryDataPointer) \
  X(CopyToDeviceStream_Destroy) X(CopyToDeviceStream_AddChunk) X(CopyToDeviceStream_TotalBytes) \
  X(CopyToDeviceStream_GranuleSize) X(CopyToDeviceStream_CurrentBytes) \
  X(TopologyDescription_Create) X(TopologyDescription_Destroy) \
  X(TopologyDescription_PlatformName) X(TopologyDescription_PlatformVersion) \
  X(TopologyDescription_GetDeviceDescriptions) X(TopologyDescription_Serialize) \
  X(TopologyDescription_Attributes) X(Compile) X(Executable_OutputElementTypes) \
  X(Executable_OutputDimensions) X(Buffer_CopyToMemory) X(Client_CreateViewOfDeviceBuffer) \
  X(Executable_Fingerprint) X(Client_TopologyDescription) X(Executable_GetCompiledMemoryStats) \
  X(Memory_Kind_Id) X(ExecuteContext_Create) X(ExecuteContext_Destroy) X(Buffer_CopyRawToHost) \
  X(AsyncHostToDeviceTransferManager_Destroy) X(AsyncHostToDeviceTransferManager_TransferData) \
  X(Client_CreateBuffersForAsyncHostToDevice) X(AsyncHostToDeviceTransferManager_RetrieveBuffer) \
  X(AsyncHostToDeviceTransferManager_Device) X(AsyncHostToDeviceTransferManager_BufferCount) \
  X(AsyncHostToDeviceTransferManager_BufferSize) \
  X(AsyncHostToDeviceTransferManager_SetBufferError) \
  X(AsyncHostToDeviceTransferManager_AddMetadata) X(Client_DmaMap) X(Client_DmaUnmap) \
  X(Client_CreateUninitializedBuffer) X(Client_UpdateGlobalProcessInfo) \
  X(TopologyDescription_Deserialize) X(Client_CreateAliasBuffer) X(Client_FulfillAliasBuffer) \
  X(LoadedExecutable_GetDeviceAssignment) X(Client_CreateErrorBuffer) \
  X(AsyncHostToDeviceTransferManager_TransferLiteral) X(Buffer_CopyRawToHostFuture) \
  X(Device_PoisonExecution) X(Device_CreateAsyncTrackingEvent) X(AsyncTrackingEvent_Destroy) \
  X(Executable_GetCompileOptions) X(Buffer_DonateWithControlDependency) X(Event_Create) \
  X(Event_Set) X(Device_GetAttributes) X(Client_Load) \
  X(LoadedExecutable_AddressableDeviceLogicalIds) X(Buffer_Bitcast) X(Error_ForEachPayload) \
  X(TopologyDescription_Fingerprint) X(Executable_ParameterMemoryKinds) \
  X(Device_ClearMemoryStats) X(TopologyDescription_MakeCanonicalShapeForMemorySpace) \
  X(TopologyDescription_GetMemorySpaceKindIds)

#define PRONGHORN_FFI_SLOTS(X) \
  X(FFI_Type_Register) X(FFI_UserData_Add) X(FFI_Register_Handler)

#define PRONGHORN_LAYOUTS_SLOTS(X) \
  X(Layouts_MemoryLayout_Destroy) X(Layouts_MemoryLayout_Serialize) \
  X(Layouts_Client_GetDefaultLayout) X(Layouts_Buffer_MemoryLayout) \
  X(Layouts_Topology_GetDefaultLayout) X(Layouts_Executable_GetOutputLayouts) \
  X(Layouts_Executable_GetParameterLayouts)

#define PRONGHORN_SHARDINGS_SLOTS(X) \
  X(Shardings_Executable_ParameterShardings) X(Shardings_Executable_OutputShardings)

#define PRONGHORN_PYTHON_SLOTS(X) \
  X(Python_FfiApi) X(Python_RegisterUntypedTarget) X(Python_WatchForInterrupts)

#define PRONGHORN_HOST_SLOTS(X) \
  X(Host_TransferToInfeed) X(Host_TransferFromOutfeed) X(Host_BufferFromLayout) \
  X(Host_BufferToLayout) X(Host_SetSeed) X(Host_SetProfile)

#define PRONGHORN_SLOTS(X) \
  PRONGHORN_CORE_SLOTS(X) PRONGHORN_FFI_SLOTS(X) PRONGHORN_LAYOUTS_SLOTS(X) \
  PRONGHORN_SHARDINGS_SLOTS(X) PRONGHORN_PYTHON_SLOTS(X) PRONGHORN_HOST_SLOTS(X)
// clang-format on

namespace pronghorn::plugin::abi {

enum class Slot : uint8_t {
#define PRONGHORN_ROW(name) name,
  PRONGHORN_SLOTS(PRONGHORN_ROW)
#undef PRONGHORN_ROW
};

inline constexpr auto kSlotNames = std::to_array<std::string_view>({
#define PRONGHORN_ROW(name) #name,
    PRONGHORN_SLOTS(PRONGHORN_ROW)
#undef PRONGHORN_ROW
});

// How many slots one of the lists above has.
#define PRONGHORN_PLUS_ONE(name) +1
#define PRONGHORN_COUNT(slots) (0 slots(PRONGHORN_PLUS_ONE))

}  // namespace pronghorn::plugin::abi
