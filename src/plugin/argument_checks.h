#pragma once

#include <span>

#include "plugin/buffer.h"
#include "plugin/client.h"
#include "plugin/compiled_program.h"

// Whether a call's arguments suit its program. `i` is an argument's position. Each check throws.
namespace pronghorn::plugin {

bool is_donated(const CompiledProgram& program, size_t i, std::span<const int64_t> undonatable);
// Whether they are the same bytes but for axes of extent 1, which XLA:CPU lets clients get wrong.
bool is_reshaped(const ArrayFormat& given, const ArrayFormat& wanted);

void check_count(const CompiledProgram& program, size_t count);
// Along a dynamic axis an argument may have any extent up to the bound.
void check_type(const Signature& signature, size_t i, const Buffer* argument);
void check_device(const Signature& signature, size_t i, const Buffer& argument,
                  const Device& device);
void check_passed_once(const Signature& signature, std::span<Buffer* const> arguments, size_t i);

// What can be checked without waiting for arguments that are pending.
void check_arguments(const CompiledProgram& program, std::span<Buffer* const> arguments,
                     std::span<const int64_t> undonatable);

}  // namespace pronghorn::plugin
