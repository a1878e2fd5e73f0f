#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include "runtime/program.h"

// How cereal reads and writes a call table.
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
PRONGHORN_FIELDS(SortSpec, keys, outputs)
PRONGHORN_FIELDS(SortSpec::Key, order, descending)
PRONGHORN_FIELDS(FftSpec, kind, lengths)
PRONGHORN_FIELDS(ContractionSpec, batch, m, n, k)
PRONGHORN_FIELDS(ContractionSpec::Axis, extent, lhs, rhs, result)
PRONGHORN_FIELDS(LinearAlgebraSpec, kind, lower, transposed, unit_diagonal)
PRONGHORN_FIELDS(Attribute, name, value)
PRONGHORN_FIELDS(Attribute::Numbers, dtype, is_array, bytes)
PRONGHORN_FIELDS(ForeignSpec, target, version, attributes, opaque, operands, results, location)
PRONGHORN_FIELDS(ForeignSpec::Argument, type, is_token)
PRONGHORN_FIELDS(ExchangeSpec, kind, groups, sources)
PRONGHORN_FIELDS(CallTable, sites, procedures, sources)
PRONGHORN_FIELDS(CallTable::Argument, slot, offset, tile_step)
PRONGHORN_FIELDS(CallTable::Kernel, function, range, grain, stint)
PRONGHORN_FIELDS(CallTable::Segment, function)
PRONGHORN_FIELDS(CallTable::Tiles, procedure, count, is_divisible)
PRONGHORN_FIELDS(CallTable::Pace, event)
PRONGHORN_FIELDS(CallTable::RoutineCall, spec, operands, results)
PRONGHORN_FIELDS(CallTable::Site, callee, arguments, step)
PRONGHORN_FIELDS(CallTable::Procedure, function, step, arena_bytes, constants, guard_pages)
PRONGHORN_FIELDS(SourceLocation, line, scope)
PRONGHORN_FIELDS(SourceMap, name, locations, steps, stretches)
PRONGHORN_FIELDS(SourceMap::Step, label, location, function, flops, bytes, cycles, stored,
                 fused_locations, counter, times, pauses, steps_in_tiles)
PRONGHORN_FIELDS(SourceMap::Stretch, end, step, location)

template <typename Archive>
void serialize(Archive& /*archive*/, TopKSpec& /*spec*/) {}
template <typename Archive>
void serialize(Archive& /*archive*/, DeviceIndexSpec& /*spec*/) {}
template <typename Archive>
void serialize(Archive& archive, SourceMap::Stored& stored) {
  archive(stored.type, stored.location);
}

inline void save(Writer& archive, const Dims& dims) {
  archive(std::vector(dims.begin(), dims.end()));
}
inline void load(Reader& archive, Dims& dims) {
  std::vector<int64_t> values;
  archive(values);
  dims.assign(values.begin(), values.end());
}

inline void save(Writer& archive, const Bytes& bytes) { archive(std::string(bytes.text())); }
inline void load(Reader& archive, Bytes& bytes) {
  std::string text;
  archive(text);
  bytes = Bytes(std::as_bytes(std::span(text)));
}

}  // namespace cereal
