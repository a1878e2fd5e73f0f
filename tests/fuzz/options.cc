// The small messages that reach the plugin: compile options and serialized topologies.

#include "outcome.h"
#include "plugin/build_identity.h"
#include "plugin/compile_options.h"
#include "plugin/topology.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pronghorn::plugin;
  pronghorn::accept_or_refuse(data, size, [](std::string_view bytes) {
    Topology::deserialize(build_identity() + "\n" + std::string(bytes));
  });
  return pronghorn::accept_or_refuse(data, size, [](std::string_view bytes) {
    const CompileOptions options = CompileOptions::parse(bytes);
    if (options.device_ids.empty()) return;
    encode_device_assignment(options.sharding.devices, options.device_ids);
  });
}
