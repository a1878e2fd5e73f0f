#include "compiler/archive.h"

#include <sstream>

#include "base/hash_map.h"
#include "runtime/archive.h"

namespace cereal {

PRONGHORN_FIELDS(ProgramStats, flops, transcendentals, accessed, arena, constants, code)
PRONGHORN_FIELDS(DeviceCounts, replicas, partitions)
PRONGHORN_FIELDS(Division, pieces, addends, partitions)
PRONGHORN_FIELDS(Signature, name, parameters, results, devices, communicates, waits_for_host)
PRONGHORN_FIELDS(Signature::Array, type, layout, is_token, memory_kind, division, dynamic_axes,
                 tiles, is_packed)

template <typename Archive>
void serialize(Archive& archive, Signature::Parameter& parameter) {
  archive(static_cast<Signature::Array&>(parameter), parameter.donated);
}
template <typename Archive>
void serialize(Archive& archive, Signature::Result& result) {
  archive(static_cast<Signature::Array&>(result), result.aliased_parameter);
}

}  // namespace cereal

namespace pronghorn {

std::string save_archive(const Signature& signature, const ProgramStats& stats,
                         const runtime::CallTable& table,
                         const std::vector<codegen::MachineCode>& code) {
  std::vector<std::string> files;
  std::vector<std::string> symbols;
  std::vector<size_t> file_numbers;
  HashMap<const codegen::LoadedObject*, size_t> numbers;
  for (const auto& [symbol, object] : code) {
    const auto [entry, is_new] = numbers.try_emplace(object.get(), files.size());
    if (is_new) files.push_back(object->file());
    symbols.push_back(symbol);
    file_numbers.push_back(entry->second);
  }
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(signature, stats, table, files, symbols, file_numbers);
  return std::move(stream).str();
}

Compiled load_archive(std::string_view bytes) {
  Compiled compiled;
  std::vector<std::string> files;
  std::vector<std::string> symbols;
  std::vector<size_t> file_numbers;
  std::istringstream stream{std::string(bytes)};
  cereal::BinaryInputArchive{stream}(compiled.signature, compiled.stats, compiled.table, files,
                                     symbols, file_numbers);
  std::vector<std::shared_ptr<const codegen::LoadedObject>> objects;
  objects.reserve(files.size());
  for (std::string& file : files) {
    objects.push_back(std::make_shared<const codegen::LoadedObject>(std::move(file)));
  }
  for (size_t i = 0; i < symbols.size(); ++i) {
    compiled.code.push_back({symbols[i], objects.at(file_numbers.at(i))});
  }
  return compiled;
}

}  // namespace pronghorn
