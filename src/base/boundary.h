#pragma once

#include "base/error.h"

// Errors where control crosses between our code and code that we did not write.
namespace pronghorn {

// The exception being handled, whatever its type.
Error current_error() noexcept;

// The code of a failure that arrives as a number.
constexpr Code error_code(int number) {
  const bool is_failure = number > 0 && number <= static_cast<int>(Code::kUnauthenticated);
  return is_failure ? static_cast<Code>(number) : Code::kUnknown;
}

}  // namespace pronghorn
