// The library's one exported function.

#include <utility>

#include "plugin/abi/tables.h"
#include "plugin/calls/function_table.h"
#include "plugin/calls/tool_extensions.h"

namespace pronghorn::plugin {
namespace {

abi::ErrorHandle* unimplemented(size_t slot) noexcept try {
  fail(Code::kUnimplemented, "Pronghorn does not have PJRT_{}", abi::kSlotNames[slot]);
} catch (...) {
  return to_handle(current_error());
}

template <size_t... kSlots>
constexpr auto unimplemented_functions(std::index_sequence<kSlots...> /*slots*/) {
  return std::to_array<abi::Function>({[](void*) { return unimplemented(kSlots); }...});
}

class Tables {
 public:
  Tables() {
    FunctionTable table;
    define_error_and_event_calls(table);
    define_client_calls(table);
    define_buffer_calls(table);
    define_executable_calls(table);
    define_host_calls(table);
    define_extension_calls(table);
    table.copy_to(api_);
    link(table, ffi_);
    link(table, layouts_);
    link(table, shardings_);
    link(table, python_);
    link(table, host_);
    api_.extensions = link_profiler_extension(link_commands_extension(api_.extensions));
  }

  const abi::Api* api() const { return &api_; }

 private:
  template <typename Extension>
  void link(const FunctionTable& table, Extension& extension) {
    extension.header = {sizeof(Extension), Extension::kType, api_.extensions};
    table.copy_to(extension);
    api_.extensions = &extension.header;
  }

  abi::Api api_;
  abi::FfiExtension ffi_;
  abi::LayoutsExtension layouts_;
  abi::ShardingsExtension shardings_;
  abi::PythonExtension python_;
  abi::HostExtension host_;
};

}  // namespace

FunctionTable::FunctionTable()
    : functions_(unimplemented_functions(std::make_index_sequence<abi::kSlotNames.size()>())) {}

}  // namespace pronghorn::plugin

const pronghorn::plugin::abi::Api* GetPjrtApi() {
  static const pronghorn::plugin::Tables tables;
  return tables.api();
}
