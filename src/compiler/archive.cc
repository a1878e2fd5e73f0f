#include "compiler/archive.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace cereal {

using namespace pronghorn;
using namespace pronghorn::runtime;
using Writer = BinaryOutputArchive;
using Reader = BinaryInputArchive;

// A structured binding must name every field, so adding one to a struct breaks the build here.
#define PRONGHORN_FIELDS(Type, ...)           \
  template <typename Archive>                 \
  void serialize(Archive& archive, Type& x) { \
    auto& [__VA_ARGS__] = x;                  \
    archive(__VA_ARGS__);                     \
  }

PRONGHORN_FIELDS(ArrayType, dtype, shape)
PRONGHORN_FIELDS(ProgramStats, flops, transcendentals, accessed, arena, constants, code)
PRONGHORN_FIELDS(DeviceCounts, replicas, partitions)
PRONGHORN_FIELDS(Division, pieces, addends, partitions)
PRONGHORN_FIELDS(Signature, name, parameters, results, devices, communicates, waits_for_host)
PRONGHORN_FIELDS(Signature::Array, type, layout, is_token, memory_kind, division, dynamic_axes,
                 tiles, is_packed)
PRONGHORN_FIELDS(SortSpec, keys, outputs)
PRONGHORN_FIELDS(SortSpec::Key, order, descending)
PRONGHORN_FIELDS(FftSpec, kind, lengths)
PRONGHORN_FIELDS(ContractionSpec, batch, m, n, k)
PRONGHORN_FIELDS(ContractionSpec::Axis, extent, lhs, rhs, result)
PRONGHORN_FIELDS(Attribute, name, value)
PRONGHORN_FIELDS(Attribute::Numbers, dtype, is_array, bytes)
PRONGHORN_FIELDS(ForeignSpec, target, version, attributes, opaque, operands, results, location)
PRONGHORN_FIELDS(ForeignSpec::Argument, type, is_token)
PRONGHORN_FIELDS(ExchangeSpec, kind, groups, sources)
PRONGHORN_FIELDS(CallTable, sites, procedures)
PRONGHORN_FIELDS(CallTable::Argument, slot, offset, tile_step)
PRONGHORN_FIELDS(CallTable::Kernel, function, range, grain, stint)
PRONGHORN_FIELDS(CallTable::Segment, function)
PRONGHORN_FIELDS(CallTable::Tiles, procedure, count, is_divisible)
PRONGHORN_FIELDS(CallTable::Pace, event)
PRONGHORN_FIELDS(CallTable::RoutineCall, spec, operands, results)
PRONGHORN_FIELDS(CallTable::Site, callee, arguments)
PRONGHORN_FIELDS(CallTable::Procedure, function, arena_bytes, constants, guard_pages)
#undef PRONGHORN_FIELDS

template <typename Archive>
void serialize(Archive& /*archive*/, TopKSpec& /*spec*/) {}
template <typename Archive>
void serialize(Archive& /*archive*/, DeviceIndexSpec& /*spec*/) {}
template <typename Archive>
void serialize(Archive& archive, Signature::Parameter& parameter) {
  archive(static_cast<Signature::Array&>(parameter), parameter.donated);
}
template <typename Archive>
void serialize(Archive& archive, Signature::Result& result) {
  archive(static_cast<Signature::Array&>(result), result.aliased_parameter);
}

void save(Writer& archive, const Dims& dims) { archive(std::vector(dims.begin(), dims.end())); }
void load(Reader& archive, Dims& dims) {
  std::vector<int64_t> values;
  archive(values);
  dims.assign(values.begin(), values.end());
}

void save(Writer& archive, const Bytes& bytes) { archive(std::string(bytes.text())); }
void load(Reader& archive, Bytes& bytes) {
  std::string text;
  archive(text);
  bytes = Bytes(std::as_bytes(std::span(text)));
}

}  // namespace cereal

namespace pronghorn {

std::string save_archive(const Signature& signature, const ProgramStats& stats,
                         const runtime::CallTable& table,
                         const std::vector<codegen::MachineCode>& code) {
  std::vector<std::string> files;
  std::vector<std::string> symbols;
  std::vector<size_t> file_numbers;
  absl::flat_hash_map<const codegen::LoadedObject*, size_t> numbers;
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
