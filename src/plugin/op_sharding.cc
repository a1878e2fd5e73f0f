#include "plugin/op_sharding.h"

#include <protozero/pbf_writer.hpp>

namespace pronghorn::plugin {
namespace {

// From XLA's xla_data.proto.
enum Field : uint8_t { kType = 1, kTileCounts = 3, kDevices = 4, kLastTileAxes = 8 };
enum Type : uint8_t { kReplicated = 0, kTiled = 3, kUnreduced = 6 };

}  // namespace

std::string encode_op_sharding(const Division& division) {
  std::string bytes;
  const Dims& partitions = division.partitions;
  if (partitions.empty()) return bytes;
  Dims counts = division.pieces;
  Dims last_axes;
  const auto add_last_axis = [&](Type type, int64_t count) {
    if (count == 1) return;
    counts.push_back(count);
    last_axes.push_back(type);
  };
  add_last_axis(kReplicated, std::ssize(partitions) / product(counts) / division.addends);
  add_last_axis(kUnreduced, division.addends);

  protozero::pbf_writer message(bytes);
  message.add_enum(kType, kTiled);
  message.add_packed_int64(kTileCounts, counts.begin(), counts.end());
  message.add_packed_int64(kDevices, partitions.begin(), partitions.end());
  message.add_packed_int64(kLastTileAxes, last_axes.begin(), last_axes.end());
  return bytes;
}

}  // namespace pronghorn::plugin
