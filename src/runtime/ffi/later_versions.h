#pragma once

#include <xla/ffi/api/c_api.h>

#include <array>
#include <cstddef>
#include <cstdint>

// What versions 0.4 to 0.6 of the interface add to the header that we build with, which is that of
// the oldest JAX that we support.
namespace pronghorn::runtime::ffi {

inline constexpr int kMinorVersion = 6;

struct ErrorDetailsArgs {
  XLA_FFI_Error_GetMessage_Args message;
  XLA_FFI_Error_Code code;
};

// Its bundle has a fifth stage, which only GPUs run.
struct RegisterRecordingHandlerArgs {
  size_t struct_size;
  XLA_FFI_Extension_Base* extension_start;
  XLA_FFI_ByteSpan name;
  XLA_FFI_ByteSpan platform;
  XLA_FFI_Handler_Bundle bundle;
  XLA_FFI_Handler* record;
  XLA_FFI_Handler_Traits traits;
};

struct FindExtensionArgs {
  size_t struct_size;
  XLA_FFI_Extension_Base* extension_start;
  XLA_FFI_ExecutionContext* ctx;
  int64_t extension_type;
  const void* extension;
};

struct CustomOptionsArgs {
  size_t struct_size;
  XLA_FFI_Extension_Base* extension_start;
  XLA_FFI_ExecutionContext* ctx;
  const XLA_FFI_Attrs* attrs;
};

struct LogicalDeviceArgs {
  size_t struct_size;
  XLA_FFI_Extension_Base* extension_start;
  XLA_FFI_ExecutionContext* ctx;
  int32_t replica_id;
  int32_t partition_id;
  int32_t replica_count;
  int32_t partition_count;
};

struct Api {
  XLA_FFI_Api base;
  XLA_FFI_Error* (*find_extension)(FindExtensionArgs*);
  XLA_FFI_Error* (*get_custom_options)(CustomOptionsArgs*);
  XLA_FFI_Error* (*get_logical_device)(LogicalDeviceArgs*);
  // Past the stated size, which not every handler checks before it calls a still later service.
  std::array<XLA_FFI_Error* (*)(void*), 16> unknown;
};

}  // namespace pronghorn::runtime::ffi
