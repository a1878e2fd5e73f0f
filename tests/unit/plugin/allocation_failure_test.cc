// Fails each allocation of a call in turn. The linker sends those of the plugin and of LLVM here.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <atomic>
#include <new>
#include <numeric>

#include "plugin/c_api.h"
#include "programs.h"
#include "runtime/allocator.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace {

// How many more succeed before the one that fails; negative if none is to.
std::atomic<int64_t> countdown = -1;

std::atomic<bool> spares_heap = false;

bool fails(std::string_view function) {
  if (spares_heap && function != "mmap" && function != "mprotect") return false;
  return countdown.load(std::memory_order_relaxed) >= 0 && countdown.fetch_sub(1) == 0;
}

}  // namespace

#define PRONGHORN_INTERCEPT(Result, name, parameters, arguments, failure) \
  extern "C" Result __real_##name parameters;                             \
  extern "C" Result __wrap_##name parameters {                            \
    return fails(#name) ? (failure) : __real_##name arguments;            \
  }

// clang-format off
PRONGHORN_INTERCEPT(void*, _Znwm, (size_t n), (n), throw std::bad_alloc())
PRONGHORN_INTERCEPT(void*, _Znam, (size_t n), (n), throw std::bad_alloc())
PRONGHORN_INTERCEPT(void*, _ZnwmSt11align_val_t, (size_t n, size_t a), (n, a), throw std::bad_alloc())
PRONGHORN_INTERCEPT(void*, _ZnwmSt11align_val_tRKSt9nothrow_t, (size_t n, size_t a, void* t), (n, a, t), nullptr)
PRONGHORN_INTERCEPT(void*, malloc, (size_t n), (n), nullptr)
PRONGHORN_INTERCEPT(void*, calloc, (size_t k, size_t n), (k, n), nullptr)
PRONGHORN_INTERCEPT(void*, realloc, (void* p, size_t n), (p, n), nullptr)
PRONGHORN_INTERCEPT(void*, aligned_alloc, (size_t a, size_t n), (a, n), nullptr)
PRONGHORN_INTERCEPT(void*, mmap, (void* p, size_t n, int r, int f, int d, off_t o), (p, n, r, f, d, o), MAP_FAILED)
PRONGHORN_INTERCEPT(int, mprotect, (void* p, size_t n, int r), (p, n, r), -1)
// clang-format on

// Null unless LeakSanitizer is linked.
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace pronghorn::plugin {
namespace {

constexpr int kLength = 50'000;

// Donates its argument, and has an arena, threaded kernels and a routine.
std::string sorting_program(int addend) {
  return fmt::format(R"(!v = tensor<{}xi32> !s = tensor<i32>
  func.func @main(%x: !v {{tf.aliasing_output = 0 : i32}}) -> !v {{
    %c = stablehlo.constant dense<{}> : !v
    %y = stablehlo.subtract %c, %x : !v
    %z = "stablehlo.sort"(%y) ({{^b(%a: !s, %b: !s):
      %less = stablehlo.compare LT, %a, %b : (!s, !s) -> tensor<i1>
      stablehlo.return %less : tensor<i1>}}) {{dimension = 0}} : (!v) -> !v
    %r = stablehlo.add %z, %x : !v
    return %r : !v
  }})",
                     kLength, addend);
}

// What LLVM was in the middle of is abandoned.
struct LeaksAllowed {
  LeaksAllowed() {
    if (__lsan_disable != nullptr) __lsan_disable();
  }
  ~LeaksAllowed() {
    if (__lsan_enable != nullptr) __lsan_enable();
  }
};

// Makes the call with the failure at each point, until it no longer reaches one.
// `check` sees each outcome. Returns how many calls were refused.
template <typename Args>
int64_t fail_in_turn(abi::Slot slot, const auto& prepare, const auto& check) {
  int64_t refusals = 0;
  for (int64_t point = 0;; ++point) {
    Args args = prepare();
    countdown = point;
    abi::ErrorHandle* error = abi::call(*GetPjrtApi(), slot, args);
    const bool was_reached = countdown.exchange(-1) < 0;
    const Outcome outcome = consume(error);
    if (error != nullptr) {
      EXPECT_TRUE(was_reached && outcome.code == Code::kResourceExhausted)
          << point << ": " << outcome.message;
      ++refusals;
    }
    check(args, error == nullptr);
    if (!was_reached || testing::Test::HasFailure()) return refusals;
  }
}

class AllocationFailure : public testing::Test, public VectorClient {
 protected:
  // With the code in the cache, compiling it again leaves LLVM out.
  AllocationFailure() {
    std::iota(input_.begin(), input_.end(), 0);
    EXPECT_EQ(compile(sorting_program(7), executable_).message, "");
    bytes_in_use_ = runtime::memory_stats().bytes_in_use;
  }
  ~AllocationFailure() override {
    EXPECT_EQ(runtime::memory_stats().bytes_in_use, bytes_in_use_);
    act(LoadedExecutable_Destroy, executable_);
  }

  void expect_sorted(Buffer* result, int addend) const {
    const std::vector<int32_t> values = download(result);
    EXPECT_EQ(values.front(), addend - (kLength - 1));
    EXPECT_EQ(values.back(), addend + (kLength - 1));
    act(Buffer_Destroy, result);
  }

  void run_and_destroy(LoadedExecutable* executable, int addend) const {
    Buffer* argument = nullptr;
    Buffer* result = nullptr;
    upload(input_, argument);
    ASSERT_EQ(execute(executable, {&argument, 1}, result).message, "");
    expect_sorted(result, addend);
    act(Buffer_Destroy, argument);
    act(LoadedExecutable_Destroy, executable);
  }

  int64_t fail_compiling(const auto& next_code, const auto& use) {
    std::string code;
    abi::Program program = {};
    const auto prepare = [&] {
      code = next_code();
      program = {{sizeof(abi::Program)}, code, std::string_view("mlir")};
      return abi::ClientCompile{.client = client, .program = &program};
    };
    const auto check = [&](const abi::ClientCompile& args, bool succeeded) {
      if (succeeded) use(args.executable);
    };
    return fail_in_turn<abi::ClientCompile>(Client_Compile, prepare, check);
  }

  std::vector<int32_t> input_ = std::vector<int32_t>(kLength);
  LoadedExecutable* executable_ = nullptr;
  int64_t bytes_in_use_;
};

TEST_F(AllocationFailure, InCompilingText) {
  const auto use = [&](LoadedExecutable* executable) { run_and_destroy(executable, 7); };
  EXPECT_GT(fail_compiling([] { return sorting_program(7); }, use), 100);
}

TEST_F(AllocationFailure, InCompilingBytecode) {
  const auto drop = [](LoadedExecutable* executable) { act(LoadedExecutable_Destroy, executable); };
  const std::string code = test_program("argmax");
  LoadedExecutable* cached = nullptr;
  ASSERT_EQ(compile(code, cached).message, "");
  drop(cached);
  EXPECT_GT(fail_compiling([&] { return std::string(code); }, drop), 100);
}

// LLVM itself is entered only after a mapping has shown that it has room.
TEST_F(AllocationFailure, InMappingForNewCode) {
  const LeaksAllowed inside_llvm;
  int addend = 100;
  const auto use = [&](LoadedExecutable* executable) { run_and_destroy(executable, addend); };
  spares_heap = true;
  EXPECT_GE(fail_compiling([&] { return sorting_program(++addend); }, use), 3);
  spares_heap = false;
}

TEST_F(AllocationFailure, InARun) {
  const abi::ExecuteOptions options = {{sizeof(abi::ExecuteOptions)}};
  Buffer* argument = nullptr;
  Buffer* result = nullptr;
  Buffer* const* arguments = &argument;
  Buffer** results = &result;
  const auto prepare = [&] {
    upload(input_, argument);
    return abi::Execute{.executable = executable_,
                        .options = &options,
                        .arguments = &arguments,
                        .devices = 1,
                        .argument_count = 1,
                        .outputs = &results};
  };
  const auto check = [&](const abi::Execute& /*args*/, bool succeeded) {
    if (succeeded) expect_sorted(result, 7);
    if (!get<bool>(Buffer_IsDeleted, argument)) EXPECT_EQ(download(argument), input_);
    act(Buffer_Destroy, argument);
  };
  // The first pass fills the allocator's cache, which moves the points.
  fail_in_turn<abi::Execute>(LoadedExecutable_Execute, prepare, check);
  EXPECT_GT(fail_in_turn<abi::Execute>(LoadedExecutable_Execute, prepare, check), 0);
}

TEST_F(AllocationFailure, InSerializing) {
  using Args = abi::Args<ExecutableHandle, abi::OwnedText>;
  auto* handle = get<ExecutableHandle*>(LoadedExecutable_GetExecutable, executable_);
  const auto whole = get<abi::OwnedText>(Executable_Serialize, handle);
  const auto check = [&](const Args& args, bool succeeded) {
    if (!succeeded) return;
    EXPECT_EQ(args.result.text.view(), whole.text.view());
    args.result.deleter(args.result.owner);
  };
  EXPECT_GT(
      fail_in_turn<Args>(Executable_Serialize, [&] { return Args{.object = handle}; }, check), 0);

  const LeaksAllowed inside_llvm;
  const auto prepare = [&] {
    return abi::DeserializeAndLoad{.client = client, .bytes = whole.text};
  };
  const auto use = [&](const abi::DeserializeAndLoad& args, bool succeeded) {
    if (succeeded) run_and_destroy(args.loaded, 7);
  };
  EXPECT_GT(fail_in_turn<abi::DeserializeAndLoad>(Executable_DeserializeAndLoad, prepare, use), 10);
  whole.deleter(whole.owner);
  act(Executable_Destroy, handle);
}

}  // namespace
}  // namespace pronghorn::plugin
