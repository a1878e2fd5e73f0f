#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugin/buffer.h"
#include "plugin/client.h"
#include "plugin/compiled_program.h"
#include "plugin/execute_context.h"
#include "plugin/host_session.h"
#include "runtime/devices/team.h"

namespace pronghorn::plugin {

// A program bound to a client's devices.
class LoadedExecutable {
 public:
  struct Arrays {
    std::span<Buffer* const> arguments;
    Buffer** results = nullptr;
    HostCallbacks callbacks;
  };
  struct Run {
    std::span<const Arrays> arrays;        // by device
    std::span<const int64_t> undonatable;  // positions of arguments
    const ExecuteContext* context;         // may be null
    int32_t launch_id;
    Device* device;  // to run on that alone; null for those that the program was compiled for
  };

  LoadedExecutable(Client& client, std::shared_ptr<const CompiledProgram> program,
                   CompileOptions options);

  // For a run that may outlive this.
  std::unique_ptr<LoadedExecutable> duplicate() const;

  const std::shared_ptr<const CompiledProgram>& program() const { return program_; }
  // Those in this process; none for a portable executable.
  const std::vector<Device*>& devices() const { return devices_; }
  const std::vector<abi::LogicalDeviceId>& logical_ids() const { return logical_ids_; }
  // As a DeviceAssignmentProto; empty for a portable executable.
  std::string device_assignment() const;

  bool is_deleted() const { return is_deleted_; }
  void mark_deleted() { is_deleted_ = true; }

  // Throws unless a run may start, with this many lists of arrays.
  void check_runnable(size_t count, const Device* device) const;
  // Runs the program and fills the results, or throws. A cancelled run is the exception: its
  // results hold the error, which is also returned, so that the call itself succeeds and the
  // embedder is free to raise its own exception, such as KeyboardInterrupt.
  std::optional<Error> execute(const Run& run) const;

 private:
  std::optional<Error> execute_on(Device& device, const Run& run) const;
  std::optional<Error> execute_on_all(const Run& run) const;
  int32_t index_of(const Device& device) const;

  Client& client_;
  std::shared_ptr<const CompiledProgram> program_;
  CompileOptions options_;
  std::vector<Device*> devices_;
  std::vector<abi::LogicalDeviceId> logical_ids_;
  std::shared_ptr<runtime::Network> network_;
  runtime::TeamPlan team_;
  std::atomic<bool> is_deleted_ = false;
};

}  // namespace pronghorn::plugin
