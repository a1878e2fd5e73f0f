#pragma once

namespace pronghorn::runtime::ffi {

// Runs task(data) soon, on one of at most thread_count() threads. A handler's tasks may block and
// outlive the call that scheduled them, so they cannot use the compute pool.
void schedule(void (*task)(void*), void* data);

}  // namespace pronghorn::runtime::ffi
