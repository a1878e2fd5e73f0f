#pragma once

#include <optional>

#include "base/error.h"
#include "plugin/abi/values.h"

namespace pronghorn::plugin {

// An error for the caller to destroy, or null for none.
abi::ErrorHandle* to_handle(const std::optional<Error>& error);

std::optional<Error> to_error(const abi::Status& status);

}  // namespace pronghorn::plugin
