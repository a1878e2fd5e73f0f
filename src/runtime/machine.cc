#include "runtime/machine.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>
#include <vector>

#include "base/shape.h"

namespace pronghorn::runtime {
namespace {

// The directories of this process's cgroup and its ancestors, whose limits all apply. Version 1
// mounts each controller apart; version 2 lists none.
std::vector<std::string> cgroup_directories(const std::string& controller) {
  std::vector<std::string> directories;
  std::ifstream memberships("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!listed && !controllers.empty()) continue;
    const std::string mount = "/sys/fs/cgroup/" + controllers;
    path += '/';
    for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
      directories.push_back(mount + path.substr(0, slash + 1));
    }
  }
  return directories;
}

// The leading numbers of a file. Zero stands for one that is absent, or "max".
std::array<int64_t, 2> read_numbers(const std::string& path) {
  std::array<int64_t, 2> numbers{};
  std::ifstream(path) >> numbers[0] >> numbers[1];
  return numbers;
}

}  // namespace

int usable_cpus() {
  cpu_set_t mask;
  int64_t cpus = sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask) : get_nprocs();
  const auto apply_quota = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) cpus = std::min(cpus, ceil_div(quota, period));
  };
  for (const std::string& directory : cgroup_directories("cpu")) {
    const auto [quota, period] = read_numbers(directory + "cpu.max");
    apply_quota(quota, period);
    apply_quota(read_numbers(directory + "cpu.cfs_quota_us")[0],
                read_numbers(directory + "cpu.cfs_period_us")[0]);
  }
  return static_cast<int>(cpus);
}

int64_t usable_memory() {
  struct sysinfo system{};
  sysinfo(&system);
  auto memory = static_cast<int64_t>(system.totalram * system.mem_unit);
  for (const std::string& directory : cgroup_directories("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      const int64_t limit = read_numbers(directory + file)[0];
      if (limit > 0) memory = std::min(memory, limit);
    }
  }
  return memory + static_cast<int64_t>(system.totalswap * system.mem_unit);
}

}  // namespace pronghorn::runtime
