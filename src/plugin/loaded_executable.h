#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "plugin/buffer.h"
#include "plugin/client.h"
#include "plugin/compiled_program.h"

namespace pronghorn::plugin {

// A program bound to a client's device.
class LoadedExecutable {
 public:
  struct Run {
    std::span<Buffer* const> arguments;
    std::span<const int64_t> undonatable;  // positions of arguments
    const runtime::UserData* user_data;
    Device* device;  // null for the one that the program was compiled for
  };

  LoadedExecutable(Client& client, std::shared_ptr<const CompiledProgram> program,
                   CompileOptions options);

  const std::shared_ptr<const CompiledProgram>& program() const { return program_; }
  const CompileOptions& options() const { return options_; }
  // Empty for a portable executable.
  std::span<Device* const> devices() const { return {&device_, device_ == nullptr ? 0U : 1U}; }

  bool is_deleted() const { return is_deleted_; }
  void mark_deleted() { is_deleted_ = true; }

  // Runs the program on this thread and fills `results`, or throws. A cancelled run is the
  // exception: its results hold the error, which is also returned, so that the call itself succeeds
  // and the embedder is free to raise its own exception, such as KeyboardInterrupt.
  std::optional<Error> execute(const Run& run, Buffer** results) const;

 private:
  std::shared_ptr<const CompiledProgram> program_;
  CompileOptions options_;
  Device* device_;
  std::atomic<bool> is_deleted_ = false;
};

}  // namespace pronghorn::plugin
