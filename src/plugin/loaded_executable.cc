#include "plugin/loaded_executable.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

#include "base/hash_map.h"
#include "plugin/frame.h"
#include "plugin/interrupt.h"

namespace pronghorn::plugin {
namespace {

std::atomic<int64_t> runs_started;

// A millisecond or so on one core, not counting the trips of loops.
bool has_long_kernels(const ProgramStats& stats) {
  return stats.flops > 3e7 || stats.bytes_accessed > 1e7;
}

void describe_run(const LoadedExecutable::Run& run, DeviceCounts counts,
                  runtime::Context& context) {
  context.replicas = static_cast<int32_t>(counts.replicas);
  context.partitions = static_cast<int32_t>(counts.partitions);
  context.launch_id = run.launch_id;
  context.run_id = runs_started.fetch_add(1, std::memory_order_relaxed);
  context.user_data = run.context != nullptr ? &run.context->user_data : nullptr;
}

std::optional<uint64_t> seed_of(const LoadedExecutable::Run& run) {
  return run.context != nullptr ? run.context->seed : std::nullopt;
}

// Does the work, and fills in the caller's profile if there is one.
template <typename Work>
std::optional<Error> cancellation_of(const LoadedExecutable::Run& run,
                                     const runtime::Context& context, const Work& work) {
  using Clock = std::chrono::steady_clock;
  abi::ExecutionProfile* const profile = run.context != nullptr ? run.context->profile : nullptr;
  const Clock::time_point start = profile != nullptr ? Clock::now() : Clock::time_point();
  try {
    work();
    if (profile != nullptr) {
      *profile = {context.run_id, context.launch_id,
                  std::chrono::nanoseconds(Clock::now() - start).count()};
    }
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::kCancelled) throw;
    return error;
  }
}

}  // namespace

LoadedExecutable::LoadedExecutable(Client& client, std::shared_ptr<const CompiledProgram> program,
                                   CompileOptions options)
    : client_(client), program_(std::move(program)), options_(std::move(options)) {
  const DeviceCounts counts = program_->signature().devices;
  require(options_.sharding.devices == counts,
          "the program was compiled for {} replicas of {} partitions", counts.replicas,
          counts.partitions);
  if (options_.is_portable) return;
  if (options_.device_ids.empty()) options_.device_ids = client.default_assignment(counts);
  HashSet<int64_t> seen;
  for (int index = 0; index < counts.total(); ++index) {
    const int64_t id = options_.device_ids[index];
    require(seen.insert(id).second, "the device assignment names device {} twice", id);
    Device* device = client.find_device(id);
    team_.whereabouts.processes.push_back(device->description->process);
    if (device->is_addressable) {
      devices_.push_back(device);
      logical_ids_.push_back({static_cast<int>(index / counts.partitions),
                              static_cast<int>(index % counts.partitions)});
    } else {
      network_ = client.job().network;
    }
  }
  team_.whereabouts.this_process = client.job().process;
  team_.whereabouts.network = network_.get();
  team_.communicates = program_->signature().communicates;
  team_.has_long_kernels = has_long_kernels(program_->executable->stats());
}

std::unique_ptr<LoadedExecutable> LoadedExecutable::duplicate() const {
  return std::make_unique<LoadedExecutable>(client_, program_, options_);
}

std::string LoadedExecutable::device_assignment() const {
  if (options_.is_portable) return {};
  return encode_device_assignment(options_.sharding.devices, options_.device_ids);
}

void LoadedExecutable::check_runnable(size_t count, const Device* device) const {
  require(!is_deleted_, "the executable has been deleted");
  require(device != nullptr || !options_.is_portable,
          "a portable executable must be given a device to run on");
  const size_t wanted = device != nullptr ? 1 : devices_.size();
  require(count == wanted, "the program runs on {} of this process's devices, not {}", wanted,
          count);
}

int32_t LoadedExecutable::index_of(const Device& device) const {
  const std::vector<int64_t>& ids = options_.device_ids;
  if (ids.size() <= 1) return 0;
  const auto found = std::ranges::find(ids, device.description->id);
  require(found != ids.end(), "the program was not compiled for {}", device.description->name);
  return static_cast<int32_t>(found - ids.begin());
}

std::optional<Error> LoadedExecutable::execute(const Run& run) const try {
  if (run.device == nullptr) {
    const bool is_alone = devices_.size() == 1 && !team_.communicates;
    return is_alone ? execute_on(*devices_[0], run) : execute_on_all(run);
  }
  if (team_.communicates) {
    fail(Code::kUnimplemented, "a program with collectives must be run on all its devices at once");
  }
  return execute_on(run.device->local(), run);
} catch (const Error& error) {
  if (error.code() != Code::kResourceExhausted) throw;
  fail(error.code(), "{}\nThe largest values of {} are:{}", error.what(),
       program_->signature().name, program_->executable->largest_values());
}

std::optional<Error> LoadedExecutable::execute_on(Device& device, const Run& run) const {
  runtime::require_room(program_->executable->working_bytes());
  Frame frame(*program_, device, run.arrays[0].arguments, run.undonatable);
  InterruptibleContext context;
  describe_run(run, options_.sharding.devices, context);
  HostSession host(device, run.arrays[0].callbacks, seed_of(run));
  context.host = &host;
  context.device_id = device.description->id;
  context.device_index = index_of(device);
  frame.take_donations();
  std::optional<Error> cancellation = cancellation_of(run, context, [&] { frame.run(context); });
  frame.release_results(device, cancellation, run.arrays[0].results);
  return cancellation;
}

std::optional<Error> LoadedExecutable::execute_on_all(const Run& run) const {
  const auto count = std::max<int64_t>(std::ssize(devices_), 1);
  runtime::require_room(std::min(program_->executable->working_bytes(), INT64_MAX / count) * count);
  InterruptibleContext caller;
  describe_run(run, options_.sharding.devices, caller);
  std::deque<Frame> frames;
  std::deque<HostSession> hosts;
  std::vector<runtime::Context> contexts(devices_.size(), caller);
  for (size_t i = 0; i < devices_.size(); ++i) {
    frames.emplace_back(*program_, *devices_[i], run.arrays[i].arguments, run.undonatable);
    const auto [replica, partition] = logical_ids_[i];
    contexts[i].host = &hosts.emplace_back(*devices_[i], run.arrays[i].callbacks, seed_of(run));
    contexts[i].device_id = devices_[i]->description->id;
    contexts[i].device_index =
        replica * static_cast<int32_t>(options_.sharding.devices.partitions) + partition;
  }
  for (Frame& frame : frames) frame.take_donations();
  std::optional<Error> cancellation = cancellation_of(run, caller, [&] {
    run_team(team_, caller, contexts, [&](size_t i, runtime::Context& own) { frames[i].run(own); });
  });
  for (size_t i = 0; i < devices_.size(); ++i) {
    frames[i].release_results(*devices_[i], cancellation, run.arrays[i].results);
  }
  return cancellation;
}

}  // namespace pronghorn::plugin
