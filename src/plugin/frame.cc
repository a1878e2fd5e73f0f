#include "plugin/frame.h"

#include <atomic>
#include <utility>

namespace pronghorn::plugin {

Frame::Frame(const CompiledProgram& program, std::span<Buffer* const> arguments,
             std::span<const int64_t> undonatable)
    : program_(program),
      signature_(program.signature()),
      arguments_(arguments),
      undonatable_(undonatable),
      inputs_(signature_.parameters.size()),
      outputs_(signature_.results.size()),
      input_addresses_(inputs_.size()),
      output_addresses_(outputs_.size()) {
  require(arguments_.size() == inputs_.size(), "{} takes {} arguments, but was given {}",
          signature_.name, inputs_.size(), arguments_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) bind_argument(i);
  for (size_t i = 0; i < outputs_.size(); ++i) allocate_result(i);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (is_donated(i)) require_passed_once(i);
  }
}

void Frame::take_donations() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (is_donated(i)) arguments_[i]->donate();
  }
  for (size_t i = 0; i < outputs_.size(); ++i) alias_result(i);
}

void Frame::run(runtime::Context& context) const {
  program_.executable->run(context, {input_addresses_.data(), inputs_.size()},
                           {output_addresses_.data(), outputs_.size()});
}

void Frame::release_results(Device& device, const std::optional<Error>& error, Buffer** results) {
  Array<std::unique_ptr<Buffer>> buffers(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Memory& memory = *device.memories[program_.results.memory_kind_ids[i]];
    buffers[i] =
        std::make_unique<Buffer>(program_.result_formats[i], memory, std::move(outputs_[i]));
    if (error) buffers[i]->set_error(*error);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) results[i] = buffers[i].release();
}

bool Frame::is_donated(size_t i) const {
  return signature_.parameters[i].donated && !contains(undonatable_, static_cast<int64_t>(i));
}

void Frame::set_input(size_t i, std::shared_ptr<Storage> storage) {
  input_addresses_[i] = storage->data();
  inputs_[i] = std::move(storage);
}

void Frame::set_output(size_t i, std::shared_ptr<Storage> storage) {
  output_addresses_[i] = storage->data();
  outputs_[i] = std::move(storage);
}

// Gives the program its own copy of an argument that has the format `given`.
void Frame::copy_input(size_t i, const ArrayFormat& given) {
  set_input(i, Storage::copy_of(signature_.parameters[i], inputs_[i]->data(), byte_strides(given)));
}

void Frame::bind_argument(size_t i) {
  require(arguments_[i] != nullptr, "argument {} of {} is null", i, signature_.name);
  const ArrayFormat& wanted = signature_.parameters[i];
  const ArrayFormat& given = arguments_[i]->format();
  if (given.type != wanted.type) {
    fail(Code::kInvalidArgument, "argument {} of {} must be {}, but is {}", i, signature_.name,
         to_string(wanted.type), to_string(given.type));
  }
  set_input(i, arguments_[i]->read());
  if (given.minor_to_major != wanted.minor_to_major) copy_input(i, given);
}

void Frame::allocate_result(size_t i) {
  const Signature::Result& result = signature_.results[i];
  if (!result.aliased_parameter) set_output(i, std::make_shared<Storage>(result.type.bytes()));
}

void Frame::require_passed_once(size_t i) const {
  if (inputs_[i].use_count() == 2) return;  // the buffer's share and this one
  for (size_t other = 0; other < inputs_.size(); ++other) {
    require(other == i || arguments_[other] != arguments_[i],
            "argument {} of {} is marked for donation, but the same buffer is also argument {}", i,
            signature_.name, other);
  }
}

// The program overwrites the parameter, which must therefore be ours and seen by nobody else.
void Frame::alias_result(size_t i) {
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

}  // namespace pronghorn::plugin
