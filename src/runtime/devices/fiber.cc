#include "runtime/devices/fiber.h"

#include <sys/mman.h>

#include <boost/context/fiber.hpp>
#include <exception>
#include <utility>
#include <vector>

#include "base/error.h"
#include "runtime/attention.h"

namespace pronghorn::runtime {
namespace {

// Generated code keeps its arrays in an arena, so this is ample. Pages are real only once touched.
constexpr size_t kStackBytes = 1 << 20;
constexpr size_t kGuardBytes = 64 << 10;
// For each thread. A run on more devices than this maps the rest anew.
constexpr size_t kMaxSpareStacks = 256;

using Stack = std::unique_ptr<std::byte, decltype([](std::byte* at) { munmap(at, kStackBytes); })>;

Stack map_stack() {
  void* at = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (at == MAP_FAILED) fail(Code::kResourceExhausted, "Out of memory for a device's stack");
  mprotect(at, kGuardBytes, PROT_NONE);
  return Stack(static_cast<std::byte*>(at));
}

// Mapping a stack costs more than a small program.
thread_local std::vector<Stack> spare_stacks;
thread_local Fiber* running_fiber = nullptr;

// Gives Boost a stack that the fiber owns.
struct LentStack {
  std::byte* bottom;

  boost::context::stack_context allocate() const {
    // Stacks that all began at one offset in a page would compete for the same sets of the cache.
    const size_t stagger = reinterpret_cast<uintptr_t>(bottom) / kStackBytes % 16 * 768;
    boost::context::stack_context stack;
    stack.size = kStackBytes - stagger;
    stack.sp = bottom + stack.size;
    return stack;
  }
  void deallocate(boost::context::stack_context& /*stack*/) const {}
};

}  // namespace

struct Fiber::State {
  Stack stack;
  boost::context::fiber inside;
  boost::context::fiber outside;
  const absl::FunctionRef<void()>* errand = nullptr;  // for the thread to run before it comes back
  std::exception_ptr errand_error;
};

Fiber::Fiber(std::function<void()> work) : state_(std::make_unique<State>()) {
  spare_stacks.reserve(kMaxSpareStacks);
  if (spare_stacks.empty()) spare_stacks.push_back(map_stack());
  state_->stack = std::move(spare_stacks.back());
  spare_stacks.pop_back();
  state_->inside = {std::allocator_arg, LentStack{state_->stack.get()},
                    [state = state_.get(), work = std::move(work)](boost::context::fiber&& caller) {
                      state->outside = std::move(caller);
                      work();
                      return std::move(state->outside);
                    }};
}

Fiber::~Fiber() {
  state_->inside = {};
  if (spare_stacks.size() < kMaxSpareStacks) spare_stacks.push_back(std::move(state_->stack));
}

bool Fiber::has_ended() const { return !state_->inside; }

void Fiber::resume() {
  const Attending none(nullptr);
  while (true) {
    running_fiber = this;
    state_->inside = std::move(state_->inside).resume();
    running_fiber = nullptr;
    if (state_->errand == nullptr) return;
    try {
      (*std::exchange(state_->errand, nullptr))();
    } catch (const std::exception&) {
      state_->errand_error = std::current_exception();
    }
  }
}

void Fiber::pause() {
  Context* const run = Attending::current();
  state_->outside = std::move(state_->outside).resume();
  Attending::resume(run);
}

void on_thread_stack(absl::FunctionRef<void()> work) {
  Fiber* const fiber = running_fiber;
  if (fiber == nullptr) return work();
  Fiber::State& state = *fiber->state_;
  state.errand = &work;
  fiber->pause();
  if (state.errand_error) std::rethrow_exception(std::exchange(state.errand_error, nullptr));
}

}  // namespace pronghorn::runtime
