#pragma once

#include <cstdint>
#include <string>

// What the operating system lets this process use. Tests give a `root` that holds their own
// proc/ and sys/.
namespace pronghorn::runtime {

// The CPUs in the affinity mask, or fewer if a cgroup sets a quota.
int usable_cpus(const std::string& root = "/");

// In bytes of memory and swap, on the machine or in the tightest cgroup.
struct MachineMemory {
  int64_t total;
  int64_t available;  // counting cached files, which the kernel drops when it must
};

// Takes about 0.1 ms.
MachineMemory machine_memory(const std::string& root = "/");

}  // namespace pronghorn::runtime
