// Each command takes strings, and answers with JSON and then perhaps a file. It returns a Code, and
// if that is a failure its one answer is the message.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/boundary.h"
#include "compiler/ahead_of_time.h"
#include "compiler/executable.h"
#include "plugin/build_identity.h"
#include "plugin/calls/function_table.h"
#include "plugin/calls/tool_extensions.h"
#include "profile/machine_limits.h"
#include "profile/report.h"
#include "profile/sampler.h"
#include "runtime/machine.h"
#include "runtime/thread_pool.h"
#include "stablehlo/reader.h"

namespace pronghorn::plugin {
namespace {

using nlohmann::json;
using Arguments = const abi::Text*;
using Reply = void (*)(const char* data, size_t size);

// Far from PJRT's numbers, beside the Python package's other extension.
constexpr auto kCommandsType = static_cast<abi::ExtensionType>(0x50524F4F);

struct Answer {
  json value;
  std::string file;
};

json describe(const Signature::Array& array) {
  return {{"dtype", name(array.type.dtype)},
          {"shape", std::vector(array.type.shape.begin(), array.type.shape.end())},
          {"bytes", array.type.bytes()}};
}

json describe(const Signature& signature) {
  json inputs = json::array();
  for (const Signature::Parameter& input : signature.parameters) inputs.push_back(describe(input));
  json outputs = json::array();
  for (const Signature::Result& output : signature.results) {
    outputs.push_back(describe(output));
    if (output.aliased_parameter) outputs.back()["may_overwrite"] = *output.aliased_parameter;
  }
  return {{"inputs", std::move(inputs)}, {"outputs", std::move(outputs)}};
}

Answer describe_plugin(Arguments /*none*/) {
  return {{{"build", build_identity()},
           {"target", host_target().name},
           {"threads", runtime::thread_count()},
           {"cpus", runtime::usable_cpus()},
           {"memory_bytes", runtime::machine_memory().total},
           {"pjrt", {abi::Api::Version().major, abi::Api::Version().minor}},
           {"stablehlo", stablehlo::kCurrentVersion}}};
}

// The command line runs one program, on arrays that it makes once it has seen the signature.
thread_local std::shared_ptr<const Executable> loaded_program;

Answer load_program(Arguments program) {
  loaded_program = Executable::compile(program->view());
  require_plain_arrays(loaded_program->signature());
  return {describe(loaded_program->signature())};
}

Answer run_program(Arguments input_and_output_addresses) {
  const auto addresses = [&](int i) {
    const auto [data, size] = input_and_output_addresses[i];
    std::vector<void*> pointers(size / sizeof(void*));
    std::copy_n(data, size, reinterpret_cast<char*>(pointers.data()));
    return pointers;
  };
  runtime::Context context;
  given(loaded_program.get(), "program").run(context, addresses(0), addresses(1));
  return {};
}

Answer compile(Arguments program_name_and_target) {
  const auto argument = [&](int i) { return program_name_and_target[i].view(); };
  const Target& target = argument(2) == "native" ? host_target() : target_named(argument(2));
  StandaloneProgram program = compile_ahead_of_time(argument(0), argument(1), target);
  json description = describe(program.signature);
  description["target"] = target.name;
  description["scratch_bytes"] = program.arena_bytes;
  return {std::move(description), std::move(program.object_file)};
}

Answer start_profile(Arguments /*none*/) {
  profile::start_sampling();
  return {};
}

Answer running_program(Arguments /*none*/) {
  const std::optional<size_t> number = profile::running_program();
  return {number ? json(*number) : json()};
}

Answer read_profile(Arguments /*none*/) { return {profile::report()}; }

Answer measure_machine(Arguments /*none*/) {
  const auto [bytes, flops] = profile::measure_machine();
  return {{{"bytes_per_second", bytes}, {"flops_per_second", flops}}};
}

template <Answer (*kCommand)(Arguments)>
int guarded(Arguments arguments, Reply reply) noexcept try {
  const auto [value, file] = kCommand(arguments);
  const std::string text = value.dump(-1, ' ', false, json::error_handler_t::replace);
  reply(text.data(), text.size());
  reply(file.data(), file.size());
  return 0;
} catch (...) {
  const Error error = current_error();
  reply(error.what(), std::string_view(error.what()).size());
  return static_cast<int>(error.code());
}

struct CommandsExtension {
  abi::ExtensionHeader header;
  std::array<int (*)(Arguments, Reply), 8> commands = {
      guarded<describe_plugin>, guarded<load_program>,   guarded<run_program>,
      guarded<compile>,         guarded<start_profile>,  guarded<running_program>,
      guarded<read_profile>,    guarded<measure_machine>};
};

}  // namespace

const abi::ExtensionHeader* link_commands_extension(const abi::ExtensionHeader* next) {
  static const CommandsExtension extension{{sizeof(CommandsExtension), kCommandsType, next}};
  return &extension.header;
}

}  // namespace pronghorn::plugin
