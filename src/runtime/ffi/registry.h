#pragma once

#include <xla/ffi/api/c_api.h>

#include <cstdint>
#include <optional>
#include <string_view>

// The process-wide tables of foreign code, which only grow. Any thread may use them.
namespace pronghorn::runtime::ffi {

// A trait of our own: the handler takes elements of under eight bits one to a byte, as programs
// hold them. Other handlers get them packed, as XLA gives them.
inline constexpr XLA_FFI_Handler_Traits kTakesUnpackedElements = 1U << 31;

struct Handler {
  XLA_FFI_Handler_Bundle stages;
  XLA_FFI_Handler_Traits traits = 0;
};

// Registering a handler again is harmless; giving its name to another is an error. Handlers for
// platforms other than the CPU are ignored.
void register_handler(std::string_view name, std::string_view platform, const Handler& handler);
std::optional<Handler> find_handler(std::string_view name);

// A target of the custom call conventions that came before the FFI. Null if there is none.
void register_untyped_target(std::string_view name, void* function);
void* find_untyped_target(std::string_view name);

using Deleter = void (*)(void* object);

// Returns the type's id, which is chosen here if `id` is zero. The deleter may be null.
int64_t register_type(std::string_view name, int64_t id, Deleter deleter);
// Throws if the type is not registered.
Deleter deleter_of(int64_t type_id);

}  // namespace pronghorn::runtime::ffi
