#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "plugin/abi/slots.h"
#include "plugin/abi/values.h"

// The function tables that GetPjrtApi leads to.
namespace pronghorn::plugin::abi {

// Every function takes a pointer to its own struct of arguments.
using Function = ErrorHandle* (*)(void* args);

enum class ExtensionType : int32_t {
  kLayouts = 4,
  kFfi = 5,
  kShardings = 19,
  kHost = 0x50524F48,    // ours: docs/interfaces.md
  kPython = 0x50524F4E,  // ours, far from PJRT's numbers: what the Python package needs beyond PJRT
};

struct ExtensionHeader {
  size_t struct_size;
  ExtensionType type;
  const ExtensionHeader* next;
};

template <ExtensionType kTypeNumber, Slot kFirstSlot, size_t kCount>
struct Extension {
  static constexpr ExtensionType kType = kTypeNumber;
  static constexpr Slot kFirst = kFirstSlot;

  ExtensionHeader header;
  std::array<Function, kCount> functions;
};

using FfiExtension =
    Extension<ExtensionType::kFfi, Slot::FFI_Type_Register, PRONGHORN_COUNT(PRONGHORN_FFI_SLOTS)>;
using LayoutsExtension = Extension<ExtensionType::kLayouts, Slot::Layouts_MemoryLayout_Destroy,
                                   PRONGHORN_COUNT(PRONGHORN_LAYOUTS_SLOTS)>;
using ShardingsExtension =
    Extension<ExtensionType::kShardings, Slot::Shardings_Executable_ParameterShardings,
              PRONGHORN_COUNT(PRONGHORN_SHARDINGS_SLOTS)>;
using PythonExtension =
    Extension<ExtensionType::kPython, Slot::Python_FfiApi, PRONGHORN_COUNT(PRONGHORN_PYTHON_SLOTS)>;
using HostExtension = Extension<ExtensionType::kHost, Slot::Host_TransferToInfeed,
                                PRONGHORN_COUNT(PRONGHORN_HOST_SLOTS)>;

struct Api {
  static constexpr Slot kFirst = Slot::Error_Destroy;

  struct Version {
    Header header = {sizeof(Version)};
    int major = 0;
    int minor = 112;
  };

  size_t struct_size = sizeof(Api);
  const ExtensionHeader* extensions = nullptr;
  Version version;
  std::array<Function, PRONGHORN_COUNT(PRONGHORN_CORE_SLOTS)> functions;
};

// Calls a function of the API or of an extension as a client does.
template <typename Table, typename Args>
ErrorHandle* call(const Table& table, Slot slot, Args& args) {
  args.header.struct_size = sizeof(Args);
  return table.functions.at(static_cast<size_t>(slot) - static_cast<size_t>(Table::kFirst))(&args);
}

// Null if the API has no such extension.
template <typename Table>
const Table* find_extension(const Api& api) {
  const ExtensionHeader* extension = api.extensions;
  while (extension != nullptr && extension->type != Table::kType) extension = extension->next;
  return reinterpret_cast<const Table*>(extension);
}

}  // namespace pronghorn::plugin::abi

extern "C" __attribute__((visibility("default"))) const pronghorn::plugin::abi::Api* GetPjrtApi();
