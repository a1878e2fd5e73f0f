#include "plugin/buffer.h"
#include "plugin/calls/function_table.h"
#include "plugin/compiled_program.h"
#include "plugin/execute_context.h"
#include "plugin/interrupt.h"
#include "runtime/ffi/host.h"
#include "runtime/ffi/registry.h"

namespace pronghorn::plugin {
namespace {

using enum abi::Slot;
namespace ffi = runtime::ffi;

void define_ffi(FunctionTable& table) {
  table.define<FFI_Type_Register>([](abi::FfiRegisterType& args) {
    args.id = ffi::register_type(args.name.view(), args.id, given(args.info, "type info").deleter);
  });
  table.define<FFI_UserData_Add>([](abi::FfiAddUserData& args) {
    given(args.context, "execute context").user_data.add(args.type_id, args.object);
  });
  table.define<FFI_Register_Handler>([](abi::FfiRegisterHandler& args) {
    ffi::register_handler(args.name.view(), args.platform.view(),
                          {{.execute = args.execute}, args.traits});
  });
}

void define_layouts(FunctionTable& table) {
  using Layouts = abi::CountedList<const Layout* const>;
  table.define<Layouts_MemoryLayout_Destroy>([](Layout* layout) { delete layout; });
  table.define<Layouts_MemoryLayout_Serialize>(
      [](const Layout& layout) { return abi::OwnedText::of(layout.text); });
  const auto default_layout = [](abi::DefaultLayout& args) {
    args.layout = new Layout(to_format({args.dims, args.type, nullptr}));
  };
  table.define<Layouts_Client_GetDefaultLayout>(default_layout);
  table.define<Layouts_Topology_GetDefaultLayout>(default_layout);
  table.define<Layouts_Buffer_MemoryLayout>(
      [](const Buffer& buffer) { return new Layout(buffer.format()); });
  table.define<Layouts_Executable_GetOutputLayouts>(
      [](const ExecutableHandle& handle) -> Layouts { return handle.program->results.layouts; });
  table.define<Layouts_Executable_GetParameterLayouts>(
      [](const ExecutableHandle& handle) -> Layouts { return handle.program->parameters.layouts; });
}

// Nothing is sharded in one partition. Without being told so, jaxlib converts each program to HLO
// to find out.
abi::TextList shardings(const CompiledProgram& program, const ArrayTable& arrays) {
  if (program.signature().devices.partitions == 1) return {};
  return {arrays.shardings.size(), arrays.shardings.data(), arrays.sharding_sizes.data()};
}

void define_shardings(FunctionTable& table) {
  table.define<Shardings_Executable_ParameterShardings>([](const ExecutableHandle& handle) {
    return shardings(*handle.program, handle.program->parameters);
  });
  table.define<Shardings_Executable_OutputShardings>([](const ExecutableHandle& handle) {
    const CompiledProgram& program = *handle.program;
    if (!program.signature().results.empty() || program.signature().devices.partitions == 1) {
      return shardings(program, program.results);
    }
    // jaxlib expects that of an empty tuple, which is replicated.
    static constexpr const char* kReplicated = "";
    static constexpr size_t kSize = 0;
    return abi::TextList{1, &kReplicated, &kSize};
  });
}

void define_python(FunctionTable& table) {
  table.define<Python_FfiApi>([] { return ffi::host_api(); });
  table.define<Python_RegisterUntypedTarget>([](abi::RegisterUntypedTarget& args) {
    ffi::register_untyped_target(args.name.view(), args.function);
  });
  table.define<Python_WatchForInterrupts>([](abi::WatchForInterrupts& args) {
    watch_for_interrupts(args.thread, given(args.is_interrupted, "interrupt check"));
  });
}

}  // namespace

void define_extension_calls(FunctionTable& table) {
  define_ffi(table);
  define_layouts(table);
  define_shardings(table);
  define_python(table);
}

}  // namespace pronghorn::plugin
