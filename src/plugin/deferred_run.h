#pragma once

#include "plugin/event.h"
#include "plugin/loaded_executable.h"

// A run that waits for the host, or for the results of one that does, cannot keep the calling
// thread: that is the thread which is to feed it.
namespace pronghorn::plugin {

bool must_defer(const LoadedExecutable& executable, const LoadedExecutable::Run& run);

// Queues the run behind its first device's earlier ones, and fills the results with buffers that
// are ready when the returned event is.
Event defer(const LoadedExecutable& executable, const LoadedExecutable::Run& run);

}  // namespace pronghorn::plugin
