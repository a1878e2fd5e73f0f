#include "runtime/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace pronghorn::runtime {
namespace {

constexpr int64_t kMiB = 1 << 20;

// A machine of 8,000 MiB and 1,000 of swap, half in use, as files under a root of its own.
class Machine : public testing::Test {
 protected:
  Machine() {
    write("proc/meminfo",
          "MemTotal:  8192000 kB\nMemFree:  1 kB\nMemAvailable:  4096000 kB\n"
          "SwapTotal:  1024000 kB\nHugePages_Total:  0\nSwapFree:  512000 kB");
  }
  ~Machine() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }
  void write_size(const std::string& path, int64_t mebibytes) const {
    write("sys/fs/cgroup/" + path, std::to_string(mebibytes * kMiB));
  }

  const std::string root_ = testing::TempDir() + "machine" + std::to_string(getpid()) + "/";
};

TEST_F(Machine, CountsMemoryAndSwap) {
  EXPECT_EQ(machine_memory(root_).total, 9000 * kMiB);
  EXPECT_EQ(machine_memory(root_).available, 4500 * kMiB);
}

TEST_F(Machine, ObeysTheLimitOfAnAncestorCgroup) {
  write("proc/self/cgroup", "0::/pod/job");
  write("sys/fs/cgroup/pod/job/memory.max", "max");
  write_size("pod/memory.max", 1000);
  write_size("pod/memory.current", 900);
  write("sys/fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 104857600\nactive_file 104857600");
  write_size("pod/job/memory.swap.max", 0);
  EXPECT_EQ(machine_memory(root_).total, 1000 * kMiB);
  EXPECT_EQ(machine_memory(root_).available, 300 * kMiB);
}

TEST_F(Machine, ObeysVersionOneLimits) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a");
  write("sys/fs/cgroup/memory/docker/memory.limit_in_bytes", "9223372036854771712");
  write_size("memory/memory.limit_in_bytes", 1000);
  write_size("memory/memory.usage_in_bytes", 400);
  write_size("memory/memory.memsw.limit_in_bytes", 1200);
  write_size("memory/memory.memsw.usage_in_bytes", 450);
  EXPECT_EQ(machine_memory(root_).total, 1200 * kMiB);
  EXPECT_EQ(machine_memory(root_).available, 750 * kMiB);

  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(usable_cpus(root_), 1);
}

TEST_F(Machine, RoundsACpuQuotaUp) {
  const int unlimited = usable_cpus(root_);
  write("proc/self/cgroup", "0::/job");
  write("sys/fs/cgroup/job/cpu.max", "max 100000");
  EXPECT_EQ(usable_cpus(root_), unlimited);
  write("sys/fs/cgroup/job/cpu.max", "150000 100000");
  EXPECT_EQ(usable_cpus(root_), std::min(unlimited, 2));
  write("sys/fs/cgroup/cpu.max", "20000 100000");
  EXPECT_EQ(usable_cpus(root_), 1);
}

}  // namespace
}  // namespace pronghorn::runtime
