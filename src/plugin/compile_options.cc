#include "plugin/compile_options.h"

#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "plugin/proto.h"

namespace pronghorn::plugin {
namespace {

// Field numbers, from XLA's compile_options.proto and xla_data.proto.
enum CompileOptionsField : uint8_t { kBuildOptions = 3, kPortable = 4, kOverrides = 7 };
enum BuildOptionsField : uint8_t { kReplicas = 4, kPartitions = 5, kDeviceAssignment = 9 };
enum DeviceAssignmentField : uint8_t { kReplicaCount = 1, kComputationCount, kComputations };
constexpr int kDeviceIds = 1;
constexpr int kMapKey = 1;

void read_build_options(std::string_view build_options, CompileOptions& options) {
  const int64_t replicas = proto_integer(build_options, kReplicas);
  const int64_t partitions = proto_integer(build_options, kPartitions);
  if (replicas > 1 || partitions > 1) {
    fail(Code::kUnimplemented,
         "the program has {} replicas of {} partitions, but Pronghorn has "
         "one device",
         replicas, partitions);
  }
  const std::string_view assignment = proto_bytes(build_options, kDeviceAssignment);
  const std::string_view ids = proto_bytes(proto_bytes(assignment, kComputations), kDeviceIds);
  if (const char* first = ids.data(); !ids.empty()) {
    options.device_id = static_cast<int64_t>(protozero::decode_varint(&first, first + ids.size()));
  }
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

std::string CompileOptions::device_assignment() const {
  std::string bytes;
  if (is_portable) return bytes;
  protozero::pbf_writer assignment(bytes);
  assignment.add_int32(kReplicaCount, 1);
  assignment.add_int32(kComputationCount, 1);
  protozero::pbf_writer(assignment, kComputations)
      .add_packed_int64(kDeviceIds, &device_id, &device_id + 1);
  return bytes;
}

}  // namespace pronghorn::plugin
