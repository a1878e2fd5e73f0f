#include "plugin/compile_options.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "plugin/proto.h"

namespace pronghorn::plugin {
namespace {

// Field numbers, from XLA's compile_options.proto and xla_data.proto.
enum CompileOptionsField : uint8_t { kBuildOptions = 3, kPortable = 4, kOverrides = 7 };
enum BuildOptionsField : uint8_t {
  kReplicas = 4,
  kPartitions = 5,
  kAutomaticSharding = 7,
  kDeviceAssignment = 9,
  kFreeResults = 12,
  kFreeParameters = 18,
  kUsesShardy = 19
};
enum DeviceAssignmentField : uint8_t { kReplicaCount = 1, kComputationCount, kComputations };
constexpr int kDeviceIds = 1;
constexpr int kMapKey = 1;
constexpr int64_t kMaxDevices = 1 << 20;

// The message lists each partition's replicas.
std::vector<int64_t> read_device_ids(std::string_view assignment, DeviceCounts counts) {
  std::vector<std::vector<int64_t>> partitions;
  protozero::pbf_reader message(assignment.data(), assignment.size());
  while (message.next(kComputations, protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view entry = message.get_view();
    partitions.push_back(proto_integers({entry.data(), entry.size()}, kDeviceIds));
    require(std::ssize(partitions.back()) == counts.replicas,
            "the device assignment does not have {} replicas", counts.replicas);
  }
  if (partitions.empty()) return {};
  require(std::ssize(partitions) == counts.partitions,
          "the device assignment does not have {} partitions", counts.partitions);
  std::vector<int64_t> ids;
  for (int64_t replica = 0; replica < counts.replicas; ++replica) {
    for (const std::vector<int64_t>& replicas : partitions) ids.push_back(replicas[replica]);
  }
  return ids;
}

void read_build_options(std::string_view build_options, CompileOptions& options) {
  if (proto_integer(build_options, kAutomaticSharding) != 0) {
    fail(Code::kUnimplemented, "automatic SPMD partitioning is not supported: give the shardings");
  }
  const std::string_view assignment = proto_bytes(build_options, kDeviceAssignment);
  const auto count = [&](int field, int assignment_field) {
    const int64_t given = proto_integer(build_options, field);
    return given > 0 ? given : std::max<int64_t>(proto_integer(assignment, assignment_field), 1);
  };
  const DeviceCounts counts = {count(kReplicas, kReplicaCount),
                               count(kPartitions, kComputationCount)};
  require(counts.replicas <= kMaxDevices / counts.partitions,
          "{} replicas of {} partitions are over the limit of {} devices", counts.replicas,
          counts.partitions, kMaxDevices);
  require(!options.is_portable || counts.total() == 1, "a portable executable has one device");
  const auto flags = [&](int field) {
    const std::vector<int64_t> values = proto_integers(build_options, field);
    // Shardy divides whatever it is not told to leave whole.
    if (values.empty()) return std::vector<bool>{proto_integer(build_options, kUsesShardy) != 0};
    return std::vector<bool>(values.begin(), values.end());
  };
  options.sharding = {counts, flags(kFreeParameters), flags(kFreeResults)};
  options.device_ids = read_device_ids(assignment, counts);
}

// XLA's own flags are ignored, so that a program tuned for it runs unchanged. A typo is not.
void check_overrides(std::string_view proto) {
  protozero::pbf_reader message(proto.data(), proto.size());
  while (message.next(kOverrides, protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view entry = message.get_view();
    const std::string_view name = proto_bytes({entry.data(), entry.size()}, kMapKey);
    require(name.starts_with("xla_"), "No such compile option: '{}'", name);
  }
}

}  // namespace

CompileOptions CompileOptions::parse(std::string_view proto) try {
  CompileOptions options{.proto = std::string(proto),
                         .is_portable = proto_integer(proto, kPortable) != 0};
  read_build_options(proto_bytes(proto, kBuildOptions), options);
  check_overrides(proto);
  return options;
} catch (const protozero::exception& exception) {
  fail(Code::kInvalidArgument, "the compile options are malformed: {}", exception.what());
}

std::string encode_device_assignment(DeviceCounts counts, const std::vector<int64_t>& device_ids) {
  std::string bytes;
  protozero::pbf_writer assignment(bytes);
  assignment.add_int64(kReplicaCount, counts.replicas);
  assignment.add_int64(kComputationCount, counts.partitions);
  for (int64_t partition = 0; partition < counts.partitions; ++partition) {
    protozero::pbf_writer computation(assignment, kComputations);
    protozero::packed_field_int64 ids(computation, kDeviceIds);
    for (int64_t replica = 0; replica < counts.replicas; ++replica) {
      ids.add_element(device_ids[replica * counts.partitions + partition]);
    }
  }
  return bytes;
}

}  // namespace pronghorn::plugin
