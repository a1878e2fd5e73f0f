#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

namespace pronghorn::runtime {

// How many threads may work at once, the caller included.
int thread_count();

// How many threads a parallel_for from here could use: one, inside another.
int available_threads();

// Calls body(begin, end, worker) on ranges that cover [0, count) and start on multiples of `grain`.
// `worker` is below thread_count(), and no two calls that overlap in time share it. The caller
// works too, and does everything if the pool is busy or this is a nested call. While all threads
// keep up, each gets the same part of the range every time. The first exception that `body` throws
// is rethrown once every call has returned. Between calls, and while waiting, it calls look_up().
void parallel_for(int64_t count, int64_t grain,
                  absl::FunctionRef<void(int64_t begin, int64_t end, int worker)> body);

// Sets whether this thread's parallel_for calls do all their work themselves, as nested ones do,
// and returns the previous setting.
bool work_alone(bool alone);

}  // namespace pronghorn::runtime
