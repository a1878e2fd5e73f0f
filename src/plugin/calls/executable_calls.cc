#include <absl/container/fixed_array.h>

#include <algorithm>

#include "plugin/calls/function_table.h"
#include "plugin/compiled_program.h"
#include "plugin/deferred_run.h"
#include "plugin/event.h"
#include "plugin/loaded_executable.h"
#include "plugin/serialization.h"
#include "runtime/ffi/custom_options.h"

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

template <typename T>
std::span<T> list_for_device(T* const* lists, size_t device, size_t size, std::string_view what) {
  if (size == 0) return {};
  return {&given((&given(lists, what))[device], what), size};
}

runtime::Attribute to_attribute(const abi::NamedValue& option) {
  const std::string name(option.name.view());
  const auto bytes = [&](const void* data, size_t size) {
    require(data != nullptr || size == 0, "the custom option '{}' has no value", name);
    return std::string(std::string_view(static_cast<const char*>(data), size));
  };
  const auto numbers = [&](DType dtype, bool is_array, const void* data) {
    const size_t size = (is_array ? option.size : 1) * byte_width(dtype);
    return runtime::Attribute{name,
                              runtime::Attribute::Numbers{dtype, is_array, bytes(data, size)}};
  };
  using enum abi::NamedValue::Type;
  switch (option.type) {
    case kString: return {name, bytes(option.text, option.size)};
    case kInt64: return numbers(DType::kS64, false, &option.integer);
    case kInt64List: return numbers(DType::kS64, true, option.integers);
    case kFloat: return numbers(DType::kF32, false, &option.real);
    case kBool: return numbers(DType::kBool, false, &option.integer);
  }
  fail(Code::kInvalidArgument, "the custom option '{}' is of an unknown type", name);
}

// The caller's context with the run's custom options added, if it has any.
std::optional<ExecuteContext> with_custom_options(const abi::ExecuteOptions& options) {
  if (options.custom_options.size == 0) return std::nullopt;
  std::vector<runtime::Attribute> attributes;
  std::ranges::transform(options.custom_options, std::back_inserter(attributes), to_attribute);
  ExecuteContext context = options.context != nullptr ? *options.context : ExecuteContext();
  context.user_data.options = std::make_shared<runtime::CustomOptions>(std::move(attributes));
  return context;
}

void execute(abi::Execute& args) {
  const LoadedExecutable& executable = given(args.executable, "executable");
  const abi::ExecuteOptions options = upgraded(given(args.options, "options"), "ExecuteOptions");
  const size_t result_count = executable.program()->result_formats.size();
  executable.check_runnable(args.devices, args.device);
  absl::FixedArray<LoadedExecutable::Arrays, 8> arrays(args.devices);
  for (size_t i = 0; i < args.devices; ++i) {
    arrays[i] = {
        list_for_device(args.arguments, i, args.argument_count, "list of arguments"),
        list_for_device(args.outputs, i, result_count, "list of outputs").data(),
        {list_for_device(options.send_callbacks, i, options.sends, "list of callbacks"),
         list_for_device(options.receive_callbacks, i, options.receives, "list of callbacks")}};
  }
  const std::optional<ExecuteContext> extended = with_custom_options(options);
  const LoadedExecutable::Run run = {.arrays = {arrays.data(), arrays.size()},
                                     .undonatable = options.undonatable,
                                     .context = extended ? &*extended : options.context,
                                     .launch_id = options.launch_id,
                                     .device = args.device};
  const Event ended =
      must_defer(executable, run) ? defer(executable, run) : Event::of(executable.execute(run));
  if (args.done == nullptr) return;
  for (Event*& done : std::span(args.done, args.devices)) done = ended.handle();
}

// We have no optimised form that XLA could read, so this is the program as it was given.
void program_source(abi::OptimizedProgram& args) {
  if (given(args.executable, "executable").program->signature().devices.partitions > 1) {
    fail(Code::kUnimplemented,
         "a partitioned program has no form that XLA could read; PRONGHORN_DUMP=1 prints it");
  }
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
  table.define<Executable_OptimizedProgram, program_source>();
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
  table.define<Executable_GetCompiledMemoryStats, memory_stats>();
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

  table.define<ExecuteContext_Create>([] { return new ExecuteContext; });
  table.define<ExecuteContext_Destroy>([](ExecuteContext* context) { delete context; });
  table.define<LoadedExecutable_Execute, execute>();
}

}  // namespace

void define_executable_calls(FunctionTable& table) {
  define_compiling(table);
  define_executable(table);
  define_loaded_executable(table);
}

}  // namespace pronghorn::plugin
