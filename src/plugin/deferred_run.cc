#include "plugin/deferred_run.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/boundary.h"
#include "plugin/argument_checks.h"

namespace pronghorn::plugin {
namespace {

// A copy of all that the caller may destroy once its call has returned.
class DeferredRun {
 public:
  DeferredRun(const LoadedExecutable& executable, const LoadedExecutable::Run& run)
      : executable_(executable.duplicate()),
        undonatable_(run.undonatable.begin(), run.undonatable.end()),
        context_(run.context != nullptr ? *run.context : ExecuteContext()),
        launch_id_(run.launch_id),
        device_(run.device) {
    const CompiledProgram& program = *executable.program();
    for (const LoadedExecutable::Arrays& arrays : run.arrays) {
      check_arguments(program, arrays.arguments, undonatable_);
      Share& share = shares_.emplace_back();
      for (const Buffer* argument : arrays.arguments) share.arguments.push_back(argument->share());
      share.sends.assign(arrays.callbacks.sends.begin(), arrays.callbacks.sends.end());
      share.receives.assign(arrays.callbacks.receives.begin(), arrays.callbacks.receives.end());
      for (size_t i = 0; i < program.result_formats.size(); ++i) {
        share.promises.push_back(std::make_shared<Buffer::Promise>(Buffer::Promise{done_}));
      }
    }
  }

  const Event& done() const { return done_; }
  Device& device(size_t index) const {
    return device_ != nullptr ? *device_ : *executable_->devices()[index];
  }

  // Takes the caller's donated arguments, and gives it the results.
  void commit(const LoadedExecutable::Run& run) const {
    const CompiledProgram& program = *executable_->program();
    for (size_t d = 0; d < shares_.size(); ++d) {
      for (size_t i = 0; i < run.arrays[d].arguments.size(); ++i) {
        if (is_donated(program, i, undonatable_)) run.arrays[d].arguments[i]->donate();
      }
      for (size_t i = 0; i < program.result_formats.size(); ++i) {
        Memory& memory = *device(d).memories[program.results.memory_kind_ids[i]];
        run.arrays[d].results[i] =
            Buffer::promised(program.result_formats[i], memory, shares_[d].promises[i]).release();
      }
    }
  }

  void execute() {
    std::optional<Error> error;
    try {
      error = fulfil();
    } catch (...) {
      error = current_error();
    }
    shares_.clear();
    done_.set(std::move(error));
  }

 private:
  // One device's part.
  struct Share {
    std::vector<std::unique_ptr<Buffer>> arguments;
    std::vector<abi::SendCallback> sends;
    std::vector<abi::ReceiveCallback> receives;
    std::vector<std::shared_ptr<Buffer::Promise>> promises;
  };

  std::optional<Error> fulfil() {
    std::vector<std::vector<Buffer*>> arguments(shares_.size()), results(shares_.size());
    std::vector<LoadedExecutable::Arrays> arrays;
    for (size_t d = 0; d < shares_.size(); ++d) {
      const Share& share = shares_[d];
      for (const auto& argument : share.arguments) arguments[d].push_back(argument.get());
      results[d].resize(share.promises.size());
      arrays.push_back({arguments[d], results[d].data(), {share.sends, share.receives}});
    }
    std::optional<Error> cancellation =
        executable_->execute({arrays, undonatable_, &context_, launch_id_, device_});
    for (size_t d = 0; d < shares_.size(); ++d) {
      for (size_t i = 0; i < results[d].size(); ++i) {
        shares_[d].promises[i]->value.reset(results[d][i]);
      }
    }
    return cancellation;
  }

  std::unique_ptr<LoadedExecutable> executable_;
  std::vector<int64_t> undonatable_;
  ExecuteContext context_;
  int32_t launch_id_;
  Device* device_;
  std::vector<Share> shares_;
  Event done_ = Event::pending_in_this_process();
};

}  // namespace

bool must_defer(const LoadedExecutable& executable, const LoadedExecutable::Run& run) {
  const auto has_pending_argument = [](const LoadedExecutable::Arrays& arrays) {
    return std::ranges::any_of(arrays.arguments, [](const Buffer* argument) {
      return argument != nullptr && argument->is_pending();
    });
  };
  return (executable.program()->signature().waits_for_host && !run.arrays.empty()) ||
         std::ranges::any_of(run.arrays, has_pending_argument);
}

Event defer(const LoadedExecutable& executable, const LoadedExecutable::Run& run) {
  const auto deferred = std::make_shared<DeferredRun>(executable, run);
  Backlog& backlog = deferred->device(0).backlog;
  if (backlog.is_orphaned()) {
    fail(Code::kFailedPrecondition,
         "a run was waiting on this device when the process was forked; create another client");
  }
  deferred->commit(run);
  backlog.add([deferred] { deferred->execute(); });
  return deferred->done();
}

}  // namespace pronghorn::plugin
