#include "plugin/frame.h"

#include <atomic>
#include <utility>

#include "plugin/argument_checks.h"
#include "plugin/transfer.h"

namespace pronghorn::plugin {

Frame::Frame(const CompiledProgram& program, const Device& device,
             std::span<Buffer* const> arguments, std::span<const int64_t> undonatable)
    : program_(program),
      signature_(program.signature()),
      arguments_(arguments),
      undonatable_(undonatable),
      inputs_(signature_.parameters.size()),
      outputs_(signature_.results.size()),
      input_addresses_(inputs_.size()),
      output_addresses_(outputs_.size()) {
  check_count(program, arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    bind_argument(i);
    check_device(signature_, i, *arguments[i], device);
  }
  if (arguments.size() < inputs_.size()) bind_extents();
  for (size_t i = 0; i < outputs_.size(); ++i) allocate_result(i);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool is_shared = inputs_[i].use_count() != 2;  // the buffer's share and this one
    if (is_shared && is_donated(program, i, undonatable)) {
      check_passed_once(signature_, arguments, i);
    }
  }
  for (const Signature::Result& result : signature_.results) {
    if (!result.aliased_parameter) continue;
    const auto i = static_cast<size_t>(*result.aliased_parameter);
    const bool will_be_let_go = is_donated(program, i, undonatable) && !arguments[i]->is_exported();
    own_input(i, will_be_let_go ? 2 : 1);
  }
  arena_ = program.executable->make_arena();
}

void Frame::take_donations() {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (is_donated(program_, i, undonatable_)) arguments_[i]->donate();
  }
  for (size_t i = 0; i < outputs_.size(); ++i) alias_result(i);
}

void Frame::run(runtime::Context& context) const {
  program_.executable->run(context, {input_addresses_.data(), inputs_.size()},
                           {output_addresses_.data(), outputs_.size()}, arena_);
}

void Frame::release_results(Device& device, const std::optional<Error>& error, Buffer** results) {
  const size_t count = program_.results.size();
  Array<std::unique_ptr<Buffer>> buffers(count);
  for (size_t i = 0, next_extents = count; i < count; ++i) {
    const Buffer::Format& format = program_.result_formats[i];
    Memory& memory = *device.memories[program_.results.memory_kind_ids[i]];
    buffers[i] = std::make_unique<Buffer>(format, memory, std::move(outputs_[i]));
    if (error) {
      buffers[i]->set_error(*error);
    } else if (!format->dynamic_axes.empty()) {
      Dims extents = format->type.shape;
      const auto* written = static_cast<const int32_t*>(output_addresses_[next_extents++]);
      for (int64_t axis : format->dynamic_axes) extents[axis] = *written++;
      buffers[i]->set_extents(std::move(extents));
    }
  }
  for (size_t i = 0; i < count; ++i) results[i] = buffers[i].release();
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
  check_type(signature_, i, arguments_[i]);
  const ArrayFormat& wanted = signature_.parameters[i];
  const ArrayFormat& given = arguments_[i]->format();
  set_input(i, arguments_[i]->read());
  if (given.type == wanted.type) {
    if (given.minor_to_major != wanted.minor_to_major) copy_input(i, given);
  } else if (!is_reshaped(given, wanted)) {
    set_input(
        i, padded_copy(wanted, arguments_[i]->extents(), inputs_[i]->data(), byte_strides(given)));
  }
}

void Frame::bind_extents() {
  for (size_t i = 0, next = arguments_.size(); i < arguments_.size(); ++i) {
    const Dims& axes = signature_.parameters[i].dynamic_axes;
    if (axes.empty()) continue;
    set_input(next, std::make_shared<Storage>(axes.size() * sizeof(int32_t)));
    auto* extents = static_cast<int32_t*>(input_addresses_[next++]);
    for (int64_t axis : axes) *extents++ = static_cast<int32_t>(arguments_[i]->extents()[axis]);
  }
}

void Frame::allocate_result(size_t i) {
  const Signature::Result& result = signature_.results[i];
  if (!result.aliased_parameter) set_output(i, std::make_shared<Storage>(result.type.bytes()));
}

// The program overwrites the parameter, which must therefore be ours and have no further shares.
void Frame::own_input(size_t i, int64_t shares) {
  if (inputs_[i].use_count() > shares || !inputs_[i]->is_writable()) {
    copy_input(i, signature_.parameters[i]);
  }
}

void Frame::alias_result(size_t i) {
  const std::optional<int64_t> parameter = signature_.results[i].aliased_parameter;
  if (!parameter) return;
  own_input(*parameter, 1);  // another thread may have begun to read it since

  // Orders our writes after the reads of whoever last let go of a share.
  std::atomic_thread_fence(std::memory_order_acquire);
  set_output(i, inputs_[*parameter]);
}

}  // namespace pronghorn::plugin
