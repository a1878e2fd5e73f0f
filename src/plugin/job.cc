#include "plugin/job.h"

#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <mutex>

#include "base/shape.h"
#include "plugin/error_handle.h"
#include "plugin/topology.h"
#include "runtime/devices/gloo_network.h"

namespace pronghorn::plugin {
namespace {

using Type = abi::NamedValue::Type;

// XLA's wait. A peer may be compiling, loading data or writing a checkpoint for all that time.
constexpr int64_t kUsualTimeoutSeconds = 1800;
constexpr int64_t kMaxTimeoutSeconds = 1'000'000;
// As JAX waits for XLA:CPU's processes to report their devices.
constexpr int kJoinTimeoutMilliseconds = 5 * 60 * 1000;

constexpr std::string_view kNotMet = "the processes could not find each other";

// They tune XLA's own plugins, and clients such as GoMLX give them to any.
constexpr auto kIgnoredOptions = std::to_array<std::string_view>(
    {"allocator", "asynchronous", "collective_memory_size", "memory_fraction", "preallocate",
     "use_tfrt_gpu_client", "visible_devices"});

int64_t integer_option(const abi::NamedValue& option, int64_t least, int64_t most) {
  require(option.type == Type::kInt64, "the option '{}' must be an integer", option.name.view());
  require(option.integer >= least && option.integer <= most,
          "the option '{}' is {}; use a number from {} to {}", option.name.view(), option.integer,
          least, most);
  return option.integer;
}

int64_t parse_count(std::string_view text, int64_t most, std::string_view what) {
  int64_t count = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  require(end == text.data() + text.size() && count >= 1 && count <= most,
          "{} is '{}'; use a number from 1 to {}", what, text, most);
  return count;
}

std::chrono::seconds peer_timeout() {
  constexpr const char* kName = "PRONGHORN_PEER_TIMEOUT";
  const char* text = std::getenv(kName);
  return std::chrono::seconds(text == nullptr ? kUsualTimeoutSeconds
                                              : parse_count(text, kMaxTimeoutSeconds, kName));
}

runtime::Rendezvous rendezvous_in(const abi::KeyValueStore& store) {
  require(store.get != nullptr && store.put != nullptr,
          "a job of several processes needs a key-value store");
  // A key is written only once, and a program may replace its client, as all its peers then do.
  static std::atomic<int> clients;
  const std::string prefix = fmt::format("client{}/", clients++);
  const auto put = [=](const std::string& name, const std::string& value) {
    const std::string key = prefix + name;
    abi::KeyValuePut args = {
        .key = key, .value = value, .make_error = &kMakeError, .argument = store.put_argument};
    throw_if_failed(store.put(&args), kNotMet);
  };
  const auto get = [=](const std::string& name) {
    const std::string key = prefix + name;
    abi::KeyValueGet args = {.key = key,
                             .timeout_milliseconds = kJoinTimeoutMilliseconds,
                             .make_error = &kMakeError,
                             .argument = store.get_argument};
    throw_if_failed(store.get(&args), kNotMet);
    std::string value(args.value.data, args.value.size);
    args.free_value(args.value.data);
    return value;
  };
  return {put, get};
}

}  // namespace

JobOptions JobOptions::parse(abi::List<const abi::NamedValue> options) {
  require(options.size == 0 || options.data != nullptr, "the list of options is null");
  JobOptions job;
  for (const abi::NamedValue& option : options) {
    const std::string_view name = option.name.view();
    if (name == "cpu_device_count") {
      job.devices = integer_option(option, 1, kMaxDevicesInProcess);
    } else if (name == "node_id") {
      job.process = integer_option(option, 0, kMaxProcesses - 1);
    } else if (name == "num_nodes") {
      job.processes = integer_option(option, 1, kMaxProcesses);
    } else if (name == "address") {
      require(option.type == Type::kString, "the option 'address' must be a string");
      job.address.assign(option.text, option.size);
    } else if (!contains(kIgnoredOptions, name)) {
      fail(Code::kInvalidArgument, "Pronghorn has no option '{}'", name);
    }
  }
  require(job.process < job.processes, "a job of {} processes has no process {}", job.processes,
          job.process);
  return job;
}

Job Job::join(const JobOptions& options, const abi::KeyValueStore& store) {
  if (options.processes == 1) return {.device_counts = {options.devices}};
  require(!options.address.empty(), "a job of several processes needs the option 'address'");
  const runtime::GlooOptions gloo = {static_cast<int32_t>(options.process),
                                     static_cast<int32_t>(options.processes), options.address,
                                     peer_timeout()};
  const runtime::Rendezvous rendezvous = rendezvous_in(store);
  const auto key = [](int64_t process) { return fmt::format("devices/{}", process); };
  rendezvous.put(key(options.process), std::to_string(options.devices));
  std::vector<int64_t> counts(options.processes);
  for (int64_t process = 0; process < options.processes; ++process) {
    counts[process] =
        parse_count(rendezvous.get(key(process)), kMaxDevicesInProcess, "a peer's device count");
  }
  // Gloo discards what is still in flight when it closes a connection, and JAX destroys its client
  // before it waits for the other processes to finish. So connections last as long as the process.
  static auto* const kKept = new std::vector<std::shared_ptr<runtime::Network>>;
  static std::mutex mutex;
  std::shared_ptr<runtime::Network> network = connect_with_gloo(gloo, rendezvous);
  const std::lock_guard lock(mutex);
  return {gloo.process, std::move(counts), kKept->emplace_back(std::move(network))};
}

}  // namespace pronghorn::plugin
