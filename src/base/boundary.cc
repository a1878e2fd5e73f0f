#include "base/boundary.h"

#include <new>

namespace pronghorn {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const std::exception& exception) {
    return {Code::kUnknown, exception.what()};
  } catch (...) {
    return {Code::kUnknown, "an exception of an unknown type"};
  }
}

}  // namespace pronghorn
