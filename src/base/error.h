#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace pronghorn {

// The canonical status codes, numbered as PJRT and the FFI number them.
enum class Code : uint8_t {
  kOk,
  kCancelled,
  kUnknown,
  kInvalidArgument,
  kDeadlineExceeded,
  kNotFound,
  kAlreadyExists,
  kPermissionDenied,
  kResourceExhausted,
  kFailedPrecondition,
  kAborted,
  kOutOfRange,
  kUnimplemented,
  kInternal,
  kUnavailable,
  kDataLoss,
  kUnauthenticated,
};

// The one exception type. It is caught where control returns to C or to generated code.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

template <typename... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

// Rejects the user's input unless `condition` holds.
template <typename... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail(Code::kInvalidArgument, format, std::forward<Args>(args)...);
}

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace pronghorn

// Checks an invariant of ours, in every build: a failure is our bug, and never the user's.
#define PRONGHORN_CHECK(condition) \
  ((condition) ? void() : ::pronghorn::broken_invariant(#condition, __FILE_NAME__, __LINE__))
#define PRONGHORN_UNREACHABLE() \
  ::pronghorn::broken_invariant("unreachable", __FILE_NAME__, __LINE__)
