#pragma once

#include <optional>
#include <string_view>

#include "base/error.h"
#include "plugin/abi/arguments.h"

namespace pronghorn::plugin {

// An error for the caller to destroy, or null for none.
abi::ErrorHandle* to_handle(const std::optional<Error>& error);

std::optional<Error> to_error(const abi::Status& status);

// For the caller's callbacks: how one makes an error, and how we take what it returns.
extern const abi::MakeError kMakeError;
void throw_if_failed(abi::ErrorHandle* handle, std::string_view what);

}  // namespace pronghorn::plugin
