#pragma once

#include <exception>
#include <memory>
#include <tuple>

namespace pronghorn::codegen {

// LLVM is built without exceptions, so one that passes through it, as when memory runs out, leaves
// its objects half changed. Destroying them could crash, so this leaks them instead.
template <typename T>
class AbandonOnThrow {
 public:
  explicit AbandonOnThrow(std::unique_ptr<T>& object) : object_(object) {}
  AbandonOnThrow(const AbandonOnThrow&) = delete;
  AbandonOnThrow& operator=(const AbandonOnThrow&) = delete;
  ~AbandonOnThrow() {
    if (std::uncaught_exceptions() > exceptions_) std::ignore = object_.release();
  }

 private:
  std::unique_ptr<T>& object_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace pronghorn::codegen
