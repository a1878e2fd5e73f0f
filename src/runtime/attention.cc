#include "runtime/attention.h"

#include <utility>

#include "runtime/devices/fiber.h"

namespace pronghorn::runtime {
namespace {

thread_local Context* attended = nullptr;

}  // namespace

Attending::Attending(Context* context) : outer_(std::exchange(attended, context)) {}

Attending::~Attending() { attended = outer_; }

Context* Attending::current() { return attended; }

void Attending::resume(Context* context) { attended = context; }

void look_up() {
  Context* context = attended;
  if (context == nullptr || context->attention == nullptr ||
      context->attention->load(std::memory_order_relaxed) == 0) {
    return;
  }
  const Attending none(nullptr);  // the embedder may run anything, and not for this run
  context->attend(*context);
}

void call_out(absl::FunctionRef<void()> foreign) {
  const Attending none(nullptr);
  on_thread_stack(foreign);
}

}  // namespace pronghorn::runtime
