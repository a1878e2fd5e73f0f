#include <absl/container/fixed_array.h>

#include <algorithm>

#include "plugin/calls/function_table.h"
#include "plugin/compiled_program.h"
#include "plugin/event.h"
#include "plugin/loaded_executable.h"
#include "plugin/serialization.h"
#include "runtime/ffi/user_data.h"

namespace pronghorn::plugin {
namespace {

using enum abi::Slot;
using abi::List;
using abi::OwnedText;
using abi::Text;
using Handle = const ExecutableHandle;

constexpr std::string_view kMlirFormat = "mlir";

std::shared_ptr<const CompiledProgram> compile(const abi::Program* pointer, Text options) {
  const abi::Program program = upgraded(given(pointer, "program"), "Program");
  if (program.format.view() != kMlirFormat) {
    fail(Code::kUnimplemented, "Pronghorn compiles StableHLO in the format '{}', not '{}'",
         kMlirFormat, program.format.view());
  }
  return CompiledProgram::compile({&given(program.code.data, "code"), program.code.size},
                                  options.view());
}

// Empty options stand for those that the program was compiled with.
LoadedExecutable* load(Client* client, const std::shared_ptr<const CompiledProgram>& program,
                       Text options = {}) {
  return new LoadedExecutable(
      given(client, "client"), program,
      options.size == 0 ? program->options : CompileOptions::parse(options.view()));
}

void execute(abi::Execute& args) {
  const LoadedExecutable& executable = given(args.executable, "executable");
  const abi::ExecuteOptions options = upgraded(given(args.options, "options"), "ExecuteOptions");
  if (options.sends != 0 || options.receives != 0) {
    fail(Code::kUnimplemented, "Pronghorn does not have send and receive callbacks");
  }
  const bool has_results = !executable.program()->result_formats.empty();
  executable.check_device_count(args.devices, args.device);
  absl::FixedArray<LoadedExecutable::Arrays, 8> arrays(args.devices);
  for (size_t i = 0; i < args.devices; ++i) {
    arrays[i] = {};
    if (args.argument_count != 0) {
      constexpr std::string_view kWhat = "list of arguments";
      arrays[i].arguments = {&given((&given(args.arguments, kWhat))[i], kWhat),
                             args.argument_count};
    }
    constexpr std::string_view kWhat = "list of outputs";
    if (has_results) arrays[i].results = &given((&given(args.outputs, kWhat))[i], kWhat);
  }
  const std::optional<Error> cancellation =
      executable.execute({.arrays = {arrays.data(), arrays.size()},
                          .undonatable = options.undonatable,
                          .user_data = options.context,
                          .launch_id = options.launch_id,
                          .device = args.device});
  if (args.done == nullptr) return;
  for (Event*& done : std::span(args.done, args.devices)) done = Event::ended(cancellation);
}

// We have no optimised form that XLA could read, so this is the program as it was given.
void program_source(abi::OptimizedProgram& args) {
  const std::string& source = given(args.executable, "executable").program->source;
  abi::Program& program = given(args.program, "program");
  checked_size(program, "Program");
  program.format = kMlirFormat;
  if (program.code.data != nullptr) {
    require(program.code.size >= source.size(),
            "the program has {} bytes, but there is room for {}", source.size(), program.code.size);
    std::ranges::copy(source, program.code.data);
  }
  program.code.size = source.size();
}

void memory_stats(abi::CompiledMemoryStats& args) {
  const CompiledProgram& program = *given(args.executable, "executable").program;
  const ProgramStats& stats = program.executable->stats();
  int64_t aliased = 0;
  for (const Signature::Result& result : program.signature().results) {
    if (result.aliased_parameter) aliased += result.type.bytes();
  }
  args.device = {.code = stats.code_bytes + stats.constant_bytes,
                 .arguments = program.parameters.bytes,
                 .outputs = program.results.bytes,
                 .aliased = aliased,
                 .temporary = stats.arena_bytes};
  args.host = {};
  args.indefinite = program.parameters.bytes + program.results.bytes - aliased;
  args.unpadded_heap = stats.arena_bytes;
  args.peak = args.total = args.allocated = args.indefinite + stats.arena_bytes;
}

abi::TextList memory_kinds(const ArrayTable& arrays) {
  return {arrays.memory_kinds.size(), arrays.memory_kinds.data(), arrays.memory_kind_sizes.data()};
}

void define_compiling(FunctionTable& table) {
  table.define<Client_Compile>([](abi::ClientCompile& args) {
    args.executable = load(args.client, compile(args.program, args.options));
  });
  table.define<Compile>([](abi::Compile& args) {
    args.executable = new ExecutableHandle{compile(args.program, args.options)};
  });
  table.define<Client_Load>([](abi::ClientLoad& args) {
    args.loaded = load(args.client, given(args.executable, "executable").program, args.options);
  });
  table.define<Executable_Serialize>(
      [](Handle& handle) { return OwnedText::of(serialize(*handle.program)); });
  table.define<Executable_DeserializeAndLoad>([](abi::DeserializeAndLoad& args) {
    args.loaded = load(args.client, deserialize(args.bytes.view()), args.options);
  });
}

void define_executable(FunctionTable& table) {
  table.define<Executable_Destroy>([](Handle* handle) { delete handle; });
  table.define<Executable_Name>(
      [](Handle& handle) -> Text { return handle.program->signature().name; });
  table.define<Executable_Fingerprint>(
      [](Handle& handle) -> Text { return handle.program->fingerprint; });
  table.define<Executable_GetCompileOptions>(
      [](Handle& handle) { return OwnedText::of(handle.program->options.proto); });
  table.define<Executable_OptimizedProgram>(
      [](abi::OptimizedProgram& args) { program_source(args); });
  table.define<Executable_NumReplicas>(
      [](Handle& handle) -> size_t { return handle.program->signature().devices.replicas; });
  table.define<Executable_NumPartitions>(
      [](Handle& handle) -> size_t { return handle.program->signature().devices.partitions; });

  table.define<Executable_NumOutputs>(
      [](Handle& handle) { return handle.program->result_formats.size(); });
  table.define<Executable_OutputElementTypes>(
      [](Handle& handle) -> List<const abi::ElementType> { return handle.program->results.types; });
  table.define<Executable_OutputDimensions>([](Handle& handle) {
    const ArrayTable& results = handle.program->results;
    return abi::OutputDimensions{results.ranks.size(), results.dims.data(), results.ranks.data()};
  });
  table.define<Executable_OutputMemoryKinds>(
      [](Handle& handle) { return memory_kinds(handle.program->results); });
  table.define<Executable_ParameterMemoryKinds>(
      [](Handle& handle) { return memory_kinds(handle.program->parameters); });

  table.define<Executable_SizeOfGeneratedCodeInBytes>(
      [](Handle& handle) { return handle.program->executable->stats().code_bytes; });
  table.define<Executable_GetCostAnalysis>(
      [](Handle& handle) -> abi::CountedList<const abi::NamedValue> {
        return handle.program->costs;
      });
  table.define<Executable_GetCompiledMemoryStats>(
      [](abi::CompiledMemoryStats& args) { memory_stats(args); });
}

void define_loaded_executable(FunctionTable& table) {
  using Loaded = const LoadedExecutable;
  table.define<LoadedExecutable_Destroy>([](Loaded* loaded) { delete loaded; });
  table.define<LoadedExecutable_Delete>([](LoadedExecutable& loaded) { loaded.mark_deleted(); });
  table.define<LoadedExecutable_IsDeleted>([](Loaded& loaded) { return loaded.is_deleted(); });
  table.define<LoadedExecutable_GetExecutable>(
      [](Loaded& loaded) { return new ExecutableHandle{loaded.program()}; });
  table.define<LoadedExecutable_Fingerprint>(
      [](Loaded& loaded) -> Text { return loaded.program()->fingerprint; });
  table.define<LoadedExecutable_AddressableDevices>(
      [](Loaded& loaded) -> List<Device* const> { return loaded.devices(); });
  table.define<LoadedExecutable_AddressableDeviceLogicalIds>(
      [](Loaded& loaded) -> List<const abi::LogicalDeviceId> { return loaded.logical_ids(); });
  table.define<LoadedExecutable_GetDeviceAssignment>(
      [](Loaded& loaded) { return OwnedText::of(loaded.device_assignment()); });

  table.define<ExecuteContext_Create>([] { return new runtime::UserData; });
  table.define<ExecuteContext_Destroy>([](runtime::UserData* context) { delete context; });
  table.define<LoadedExecutable_Execute>([](abi::Execute& args) { execute(args); });
}

}  // namespace

void define_executable_calls(FunctionTable& table) {
  define_compiling(table);
  define_executable(table);
  define_loaded_executable(table);
}

}  // namespace pronghorn::plugin
