#pragma once

#include <xla/ffi/api/c_api.h>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/allocator.h"
#include "runtime/context.h"

// Our side of XLA's foreign function interface: the services that a handler may call.
namespace pronghorn::runtime::ffi {

const XLA_FFI_Api* host_api();

// An object that one stage of a handler leaves for the later ones.
struct State {
  int64_t type_id = 0;
  std::shared_ptr<void> object;
};

// Calls one stage of a handler and waits for its future, if it returns one. Throws its error.
void invoke(XLA_FFI_Handler* handler, XLA_FFI_CallFrame& frame);

}  // namespace pronghorn::runtime::ffi

// What a handler can reach during one call, through all of its stages.
struct XLA_FFI_ExecutionContext {
  // Null while the handler is being instantiated.
  const pronghorn::runtime::Context* run = nullptr;
  // By the stage that made it; the execute stage makes none.
  std::array<pronghorn::runtime::ffi::State, XLA_FFI_ExecutionStage_EXECUTE> states;
  // Tasks of one call may allocate at once. What the handler does not free goes with the call.
  std::mutex scratch_mutex;
  std::vector<pronghorn::runtime::Allocation> scratch;
};
