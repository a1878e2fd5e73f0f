// Many callers at once. These tests are chiefly for ThreadSanitizer.

#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <fstream>
#include <thread>

#include "plugin/c_api.h"

namespace pronghorn::plugin {
namespace {

constexpr int kLength = 100'000;

std::string adding_program(int addend, std::string_view attributes = "") {
  return fmt::format(R"(!v = tensor<{}xi32>
  func.func @main(%x: !v {{{}}}) -> !v {{
    %c = stablehlo.constant dense<{}> : !v
    %y = stablehlo.add %c, %x : !v
    return %y : !v
  }})",
                     kLength, attributes, addend);
}

class Concurrency : public testing::Test, public VectorClient {
 protected:
  // The result's last element, or nothing if the argument had gone.
  static std::optional<int32_t> apply(LoadedExecutable* executable, Buffer* argument) {
    Buffer* result = nullptr;
    if (const Outcome outcome = execute(executable, {&argument, 1}, result); result == nullptr) {
      expect_refused(outcome, "deleted or donated");
      return std::nullopt;
    }
    const int32_t last = download(result).back();
    act(Buffer_Destroy, result);
    return last;
  }

  const std::vector<int32_t> ones_ = std::vector<int32_t>(kLength, 1);
};

TEST_F(Concurrency, ThreadsCompileAndRunWhileOthersDeleteAndDonate) {
  constexpr int kThreads = 16;
  LoadedExecutable* donating = nullptr;
  ASSERT_EQ(compile(adding_program(100, "tf.aliasing_output = 0 : i32"), donating).message, "");
  std::array<Buffer*, 12> contested{};
  for (Buffer*& buffer : contested) upload(ones_, buffer);
  std::barrier together(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads.emplace_back([&, number] {
      LoadedExecutable* own = nullptr;
      compile(adding_program(number / 2), own);
      for (Buffer* buffer : contested) {
        together.arrive_and_wait();
        EXPECT_EQ(apply(own, buffer).value_or(1 + number / 2), 1 + number / 2);
        if (number % 4 == 0) EXPECT_EQ(apply(donating, buffer).value_or(101), 101);
        if (number % 8 == 1) act(Buffer_Delete, buffer);
      }
      act(LoadedExecutable_Destroy, own);
    });
  }
  threads.clear();
  for (Buffer* buffer : contested) {
    EXPECT_TRUE(get<bool>(Buffer_IsDeleted, buffer));
    act(Buffer_Destroy, buffer);
  }
  act(LoadedExecutable_Destroy, donating);
}

// The lines of /proc/self/maps whose permissions start so.
int64_t count_mappings(std::string_view permissions) {
  std::ifstream maps("/proc/self/maps");
  int64_t count = 0;
  for (std::string line; std::getline(maps, line);) {
    count += line.substr(line.find(' ') + 1).starts_with(permissions) ? 1 : 0;
  }
  return count;
}

TEST_F(Concurrency, CodeSharesMappingsAndIsNeverWritableAndExecutable) {
  const int64_t before = count_mappings("r-x");
  std::vector<LoadedExecutable*> live(100);
  {
    const std::jthread watcher([](const std::stop_token& stop) {
      while (!stop.stop_requested()) EXPECT_EQ(count_mappings("rwx"), 0);
    });
    for (int addend = 1000; LoadedExecutable*& executable : live) {
      ASSERT_EQ(compile(adding_program(addend++), executable).message, "");
    }
  }
  EXPECT_LT(count_mappings("r-x") - before, 10);
  for (LoadedExecutable* executable : live) act(LoadedExecutable_Destroy, executable);
}

}  // namespace
}  // namespace pronghorn::plugin
