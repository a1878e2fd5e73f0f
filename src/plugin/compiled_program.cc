#include "plugin/compiled_program.h"

#include <utility>

#include "plugin/build_identity.h"
#include "plugin/client.h"
#include "plugin/op_sharding.h"

namespace pronghorn::plugin {

void ArrayTable::add(const ArrayFormat& array) {
  const std::span<const int64_t> shape = dimensions(array);
  const int kind = memory_kind_id(array.memory_kind);
  types.push_back(element_type(array));
  dims.insert(dims.end(), shape.begin(), shape.end());
  ranks.push_back(shape.size());
  memory_kind_ids.push_back(kind);
  memory_kinds.push_back(kMemoryKinds[kind].data());
  memory_kind_sizes.push_back(kMemoryKinds[kind].size());
  layouts.push_back(&owned_layouts_.emplace_back(array));
  const std::string& sharding = owned_shardings_.emplace_back(encode_op_sharding(array.division));
  shardings.push_back(sharding.data());
  sharding_sizes.push_back(sharding.size());
  bytes += array.type.bytes();
}

std::shared_ptr<const CompiledProgram> CompiledProgram::compile(std::string_view stablehlo,
                                                                std::string_view options) {
  CompileOptions parsed = CompileOptions::parse(options);
  std::shared_ptr<const Executable> compiled = Executable::compile(stablehlo, parsed.sharding);
  return std::make_shared<CompiledProgram>(std::move(compiled), stablehlo, std::move(parsed));
}

CompiledProgram::CompiledProgram(std::shared_ptr<const Executable> compiled,
                                 std::string_view stablehlo, CompileOptions options)
    : executable(std::move(compiled)),
      source(stablehlo),
      options(std::move(options)),
      fingerprint(fingerprint_of(stablehlo)),
      parameters(signature().parameters),
      results(signature().results) {
  // Copies, so that a result does not keep its program alive.
  for (const ArrayFormat& result : std::span(signature().results).first(results.size())) {
    result_formats.push_back(std::make_shared<const ArrayFormat>(result));
  }
  const ProgramStats& stats = executable->stats();
  costs = {abi::NamedValue::of("flops", static_cast<float>(stats.flops)),
           abi::NamedValue::of("transcendentals", static_cast<float>(stats.transcendentals)),
           abi::NamedValue::of("bytes accessed", static_cast<float>(stats.bytes_accessed))};
}

}  // namespace pronghorn::plugin
