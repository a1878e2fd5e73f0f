#pragma once

#include <cstdint>
#include <optional>

#include "plugin/abi/arguments.h"
#include "runtime/ffi/user_data.h"

namespace pronghorn::plugin {

// What a PJRT_ExecuteContext is: what the caller attaches to a run.
struct ExecuteContext {
  runtime::UserData user_data;
  std::optional<uint64_t> seed;
  abi::ExecutionProfile* profile = nullptr;  // the caller's, to fill in
};

}  // namespace pronghorn::plugin
