#pragma once

#include <absl/container/fixed_array.h>

#include <memory>
#include <optional>
#include <span>

#include "plugin/buffer.h"
#include "plugin/client.h"
#include "plugin/compiled_program.h"

namespace pronghorn::plugin {

// The arrays of one device's run: pinned while it lasts, and ready for the program.
class Frame {
 public:
  // Throws if the call is to be refused, and leaves its arguments valid.
  Frame(const CompiledProgram& program, const Device& device, std::span<Buffer* const> arguments,
        std::span<const int64_t> undonatable);

  // Deletes the donated arguments, and gives their memory to results. Call it once, before run().
  void take_donations();
  void run(runtime::Context& context) const;
  void release_results(Device& device, const std::optional<Error>& error, Buffer** results);

 private:
  template <typename T>
  using Array = absl::FixedArray<T, 16>;

  void set_input(size_t i, std::shared_ptr<Storage> storage);
  void set_output(size_t i, std::shared_ptr<Storage> storage);
  void copy_input(size_t i, const ArrayFormat& given);
  void bind_argument(size_t i);
  void bind_extents();
  void allocate_result(size_t i);
  void own_input(size_t i, int64_t shares);
  void alias_result(size_t i);

  const CompiledProgram& program_;
  const Signature& signature_;
  std::span<Buffer* const> arguments_;
  std::span<const int64_t> undonatable_;
  Array<std::shared_ptr<Storage>> inputs_;
  Array<std::shared_ptr<Storage>> outputs_;
  Array<void*> input_addresses_;
  Array<void*> output_addresses_;
  runtime::Allocation arena_;
};

}  // namespace pronghorn::plugin
