#include "plugin/loaded_executable.h"

#include <absl/container/fixed_array.h>

#include <utility>

#include "plugin/interrupt.h"

namespace pronghorn::plugin {
namespace {

// The arrays of one run: pinned while it lasts, and ready for the program.
class Frame {
 public:
  Frame(const CompiledProgram& program, const LoadedExecutable::Run& run)
      : program_(program),
        signature_(program.signature()),
        run_(run),
        inputs_(signature_.parameters.size()),
        outputs_(signature_.results.size()),
        input_addresses_(inputs_.size()),
        output_addresses_(outputs_.size()) {
    require(run.arguments.size() == inputs_.size(), "{} takes {} arguments, but was given {}",
            signature_.name, inputs_.size(), run.arguments.size());
    for (size_t i = 0; i < inputs_.size(); ++i) bind_argument(i);
    for (size_t i = 0; i < outputs_.size(); ++i) allocate_result(i);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (is_donated(i)) require_passed_once(i);
    }
    // Last, so that a call which is refused leaves its arguments valid.
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (is_donated(i)) run.arguments[i]->donate();
    }
    for (size_t i = 0; i < outputs_.size(); ++i) alias_result(i);
  }

  void run(runtime::Context& context) const {
    program_.executable->run(context, {input_addresses_.data(), inputs_.size()},
                             {output_addresses_.data(), outputs_.size()});
  }

  void release_results(Device& device, const std::optional<Error>& error, Buffer** results) {
    Array<std::unique_ptr<Buffer>> buffers(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Memory& memory = *device.memories[program_.results.memory_kind_ids[i]];
      buffers[i] =
          std::make_unique<Buffer>(program_.result_formats[i], memory, std::move(outputs_[i]));
      if (error) buffers[i]->set_error(*error);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) results[i] = buffers[i].release();
  }

 private:
  template <typename T>
  using Array = absl::FixedArray<T, 16>;

  bool is_donated(size_t i) const {
    return signature_.parameters[i].donated && !contains(run_.undonatable, static_cast<int64_t>(i));
  }

  void set_input(size_t i, std::shared_ptr<Storage> storage) {
    input_addresses_[i] = storage->data();
    inputs_[i] = std::move(storage);
  }

  void set_output(size_t i, std::shared_ptr<Storage> storage) {
    output_addresses_[i] = storage->data();
    outputs_[i] = std::move(storage);
  }

  // Gives the program its own copy of an argument that has the format `given`.
  void copy_input(size_t i, const ArrayFormat& given) {
    set_input(i,
              Storage::copy_of(signature_.parameters[i], inputs_[i]->data(), byte_strides(given)));
  }

  void bind_argument(size_t i) {
    require(run_.arguments[i] != nullptr, "argument {} of {} is null", i, signature_.name);
    const ArrayFormat& wanted = signature_.parameters[i];
    const ArrayFormat& given = run_.arguments[i]->format();
    if (given.type != wanted.type) {
      fail(Code::kInvalidArgument, "argument {} of {} must be {}, but is {}", i, signature_.name,
           to_string(wanted.type), to_string(given.type));
    }
    set_input(i, run_.arguments[i]->read());
    if (given.minor_to_major != wanted.minor_to_major) copy_input(i, given);
  }

  void allocate_result(size_t i) {
    const Signature::Result& result = signature_.results[i];
    if (!result.aliased_parameter) set_output(i, std::make_shared<Storage>(result.type.bytes()));
  }

  void require_passed_once(size_t i) const {
    if (inputs_[i].use_count() == 2) return;  // the buffer's share and this one
    for (size_t other = 0; other < inputs_.size(); ++other) {
      require(other == i || run_.arguments[other] != run_.arguments[i],
              "argument {} of {} is marked for donation, but the same buffer is also argument {}",
              i, signature_.name, other);
    }
  }

  // The program overwrites the parameter, which must therefore be ours and seen by nobody else.
  void alias_result(size_t i) {
    const std::optional<int64_t> parameter = signature_.results[i].aliased_parameter;
    if (!parameter) return;
    const std::shared_ptr<Storage>& input = inputs_[*parameter];
    if (input.use_count() != 1 || !input->is_writable()) {
      copy_input(*parameter, signature_.parameters[*parameter]);
    }
    // Orders our writes after the reads of whoever last let go of a share.
    std::atomic_thread_fence(std::memory_order_acquire);
    set_output(i, input);
  }

  const CompiledProgram& program_;
  const Signature& signature_;
  const LoadedExecutable::Run& run_;
  Array<std::shared_ptr<Storage>> inputs_;
  Array<std::shared_ptr<Storage>> outputs_;
  Array<void*> input_addresses_;
  Array<void*> output_addresses_;
};

std::atomic<int64_t> runs_started;

}  // namespace

LoadedExecutable::LoadedExecutable(Client& client, std::shared_ptr<const CompiledProgram> program,
                                   CompileOptions options)
    : program_(std::move(program)),
      options_(std::move(options)),
      device_(options_.is_portable ? nullptr : client.find_device(options_.device_id)) {}

std::optional<Error> LoadedExecutable::execute(const Run& run, Buffer** results) const {
  require(!is_deleted_, "the executable has been deleted");
  Device* device = run.device != nullptr ? run.device : device_;
  require(device != nullptr, "a portable executable must be given a device to run on");

  Frame frame(*program_, run);
  InterruptibleContext context;
  context.device_id = device->description->id;
  context.run_id = runs_started.fetch_add(1, std::memory_order_relaxed);
  context.user_data = run.user_data;
  std::optional<Error> cancellation;
  try {
    frame.run(context);
  } catch (const Error& error) {
    if (error.code() != Code::kCancelled) throw;
    cancellation = error;
  }
  frame.release_results(*device, cancellation, results);
  return cancellation;
}

}  // namespace pronghorn::plugin
