#include "runtime/allocator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <set>
#include <vector>

#include "base/error.h"
#include "runtime/machine.h"

namespace pronghorn::runtime {
namespace {

TEST(Allocator, GivesAlignedSeparateBlocks) {
  std::vector<Allocation> blocks;
  for (int64_t bytes = 0; bytes < (8 << 20); bytes += 1 + bytes / 3) {
    const Allocation& block = blocks.emplace_back(bytes);
    ASSERT_NE(block.data(), nullptr);
    EXPECT_EQ(reinterpret_cast<intptr_t>(block.data()) % kAlignment, 0);
    std::fill_n(block.data(), bytes, static_cast<std::byte>(bytes));
  }
  for (const Allocation& block : blocks) {
    const auto mark = static_cast<std::byte>(block.size());
    EXPECT_EQ(std::count(block.data(), block.data() + block.size(), mark), block.size());
  }
}

TEST(Allocator, ReusesTheBlockLastFreed) {
  for (const int64_t bytes : {100, 100'000, 10'000'000}) {
    const std::byte* first = Allocation(bytes).data();
    EXPECT_EQ(Allocation(bytes).data(), first);
  }
}

TEST(Allocator, StaggersLargeBlocks) {
  std::vector<Allocation> blocks;
  std::set<intptr_t> offsets;
  for (int i = 0; i < 16; ++i) {
    offsets.insert(reinterpret_cast<intptr_t>(blocks.emplace_back(48 << 20).data()) % 4096);
  }
  EXPECT_EQ(offsets.size(), blocks.size());
}

TEST(Allocator, CountsBytesInUse) {
  const int64_t before = memory_stats().bytes_in_use;
  {
    const Allocation block(12345);
    EXPECT_EQ(memory_stats().bytes_in_use, before + 12345);
    EXPECT_GE(memory_stats().peak_bytes_in_use, before + 12345);
  }
  EXPECT_EQ(memory_stats().bytes_in_use, before);
}

TEST(Allocator, BoundsItsCache) {
  for (int64_t bytes = 1 << 20; bytes < machine_memory().available / 4; bytes += bytes / 4) {
    const Allocation untouched(bytes);
  }
  EXPECT_LE(memory_stats().bytes_cached, machine_memory().total / 8);
}

TEST(Allocator, RefusesWhatTheMachineCannotHold) {
  for (const int64_t bytes : {machine_memory().total + 1, std::numeric_limits<int64_t>::max()}) {
    try {
      const Allocation block(bytes);
      ADD_FAILURE() << "allocated " << bytes;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::kResourceExhausted);
    }
  }
}

}  // namespace
}  // namespace pronghorn::runtime
