#pragma once

#include <absl/functional/function_ref.h>

#include "runtime/context.h"

// Lets precompiled work notice that its run should stop, without being handed the run.
namespace pronghorn::runtime {

// While it lives, this thread works for the given run, or for none if that is null.
class Attending {
 public:
  explicit Attending(Context* context);
  Attending(const Attending&) = delete;
  Attending& operator=(const Attending&) = delete;
  ~Attending();

  static Context* current();
  // For a fiber, which takes its run along to whichever thread resumes it.
  static void resume(Context* context);

 private:
  Context* outer_;
};

// Throws if this thread's run should stop. Long work calls it at least ten times a second.
void look_up();

// Calls code that is not ours. What that then asks of us, such as a transfer, is no part of the
// run.
void call_out(absl::FunctionRef<void()> foreign);

}  // namespace pronghorn::runtime
