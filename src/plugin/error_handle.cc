#include "plugin/error_handle.h"

#include <cstring>
#include <new>

#include "base/boundary.h"

namespace pronghorn::plugin {
namespace {

struct OwnedError : abi::ErrorHandle {
  Error error;
};

const Error& error_of(const abi::ErrorHandle* handle) {
  return static_cast<const OwnedError*>(handle)->error;
}

void destroy(abi::ErrorHandle* handle);

constexpr abi::ErrorHandle::Methods kMethods = {
    .struct_size = sizeof(abi::ErrorHandle::Methods),
    .instance_size = sizeof(abi::ErrorHandle),
    .destroy = destroy,
    .message =
        [](const abi::ErrorHandle* handle, const char** data, size_t* size) {
          *data = error_of(handle).what();
          *size = std::strlen(*data);
        },
    .code =
        [](const abi::ErrorHandle* handle) { return static_cast<int>(error_of(handle).code()); },
    .for_each_payload = [](const abi::ErrorHandle*, void*, void*) {},
};

// For when there is no memory left to say anything else.
OwnedError out_of_memory = {{&kMethods}, Error(Code::kResourceExhausted, "out of memory")};

void destroy(abi::ErrorHandle* handle) {
  if (handle != &out_of_memory) delete static_cast<OwnedError*>(handle);
}

}  // namespace

abi::ErrorHandle* to_handle(const std::optional<Error>& error) {
  if (!error) return nullptr;
  auto* handle = new (std::nothrow) OwnedError{{&kMethods}, *error};
  return handle != nullptr ? handle : &out_of_memory;
}

std::optional<Error> to_error(const abi::Status& status) {
  if (status.code == 0) return std::nullopt;
  return Error(error_code(status.code), std::string(status.message.view()));
}

const abi::MakeError kMakeError = [](int32_t code, const char* message, size_t size) {
  return to_handle(Error(error_code(code), std::string(message, size)));
};

void throw_if_failed(abi::ErrorHandle* handle, std::string_view what) {
  if (handle == nullptr) return;
  abi::Text message;
  handle->methods->message(handle, &message.data, &message.size);
  const Code code = error_code(handle->methods->code(handle));
  const std::string text(message.view());
  handle->methods->destroy(handle);
  fail(code, "{}: {}", what, text);
}

}  // namespace pronghorn::plugin
