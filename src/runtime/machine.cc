#include "runtime/machine.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"

namespace pronghorn::runtime {
namespace {

// The directories of this process's cgroup and its ancestors, whose limits all apply. Version 1
// mounts each controller apart; version 2 lists none.
std::vector<std::string> cgroup_directories(const std::string& root,
                                            const std::string& controller) {
  std::vector<std::string> directories;
  std::ifstream memberships(root + "proc/self/cgroup");
  const std::string mounts = root + "sys/fs/cgroup/";
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!listed && !controllers.empty()) continue;
    const std::string mount = mounts + controllers;
    path += '/';
    for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
      directories.push_back(mount + path.substr(0, slash + 1));
    }
  }
  return directories;
}

// Nothing if the file is absent, or says "max".
std::optional<int64_t> read_number(const std::string& path) {
  int64_t number = 0;
  if (std::ifstream(path) >> number) return number;
  return std::nullopt;
}

// A file whose lines each begin with a name and a number.
std::map<std::string, int64_t> read_table(const std::string& path) {
  std::map<std::string, int64_t> table;
  std::ifstream file(path);
  std::string name;
  for (int64_t number = 0; file >> name >> number; table[name] = number) {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return table;
}

MachineMemory operator+(MachineMemory a, MachineMemory b) {
  return {a.total + b.total, a.available + b.available};
}

void tighten(MachineMemory& memory, const std::string& limit_file, const std::string& usage_file,
             int64_t droppable = 0) {
  const std::optional<int64_t> limit = read_number(limit_file);
  if (!limit) return;
  const int64_t used = std::max<int64_t>(read_number(usage_file).value_or(0) - droppable, 0);
  memory = {std::min(memory.total, *limit),
            std::min(memory.available, std::max<int64_t>(*limit - used, 0))};
}

}  // namespace

int usable_cpus(const std::string& root) {
  cpu_set_t mask;
  int64_t cpus = sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask) : get_nprocs();
  for (const std::string& directory : cgroup_directories(root, "cpu")) {
    int64_t quota = read_number(directory + "cpu.cfs_quota_us").value_or(0);
    int64_t period = read_number(directory + "cpu.cfs_period_us").value_or(0);
    std::ifstream(directory + "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) cpus = std::min(cpus, ceil_div(quota, period));
  }
  return static_cast<int>(cpus);
}

MachineMemory machine_memory(const std::string& root) {
  constexpr int64_t kUnknown = int64_t{1} << 60;
  auto info = read_table(root + "proc/meminfo");
  if (!info.contains("MemAvailable:")) return {kUnknown, kUnknown};
  MachineMemory memory{info["MemTotal:"] << 10, info["MemAvailable:"] << 10};
  MachineMemory swap{info["SwapTotal:"] << 10, info["SwapFree:"] << 10};
  MachineMemory both = memory + swap;
  for (const std::string& directory : cgroup_directories(root, "memory")) {
    auto stats = read_table(directory + "memory.stat");
    const std::string file = directory + "memory.";
    tighten(memory, file + "max", file + "current", stats["active_file"] + stats["inactive_file"]);
    tighten(swap, file + "swap.max", file + "swap.current");
    // Version 1.
    const int64_t cached = stats["total_active_file"] + stats["total_inactive_file"];
    tighten(memory, file + "limit_in_bytes", file + "usage_in_bytes", cached);
    tighten(both, file + "memsw.limit_in_bytes", file + "memsw.usage_in_bytes", cached);
  }
  const auto [total, available] = memory + swap;
  return {std::min(total, both.total), std::min(available, both.available)};
}

}  // namespace pronghorn::runtime
