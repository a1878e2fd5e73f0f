#pragma once

#include <cstdint>

// What the operating system lets this process use.
namespace pronghorn::runtime {

// The CPUs in the affinity mask, or fewer if a cgroup sets a quota.
int usable_cpus();

// Bytes of memory and swap, or fewer if a cgroup sets a limit.
int64_t usable_memory();

}  // namespace pronghorn::runtime
