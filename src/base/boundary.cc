#include "base/boundary.h"

#include <new>

namespace pronghorn {
namespace {

// Copies share its message.
const Error kOutOfMemory(Code::kResourceExhausted, "out of memory");

}  // namespace

Error current_error() noexcept try {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  } catch (const std::exception& exception) {
    return {Code::kUnknown, exception.what()};
  } catch (...) {
    return {Code::kUnknown, "an exception of an unknown type"};
  }
} catch (const std::bad_alloc&) {
  return kOutOfMemory;
}

}  // namespace pronghorn
