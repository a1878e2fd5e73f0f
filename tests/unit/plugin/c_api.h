#pragma once

#include <gtest/gtest.h>

#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "plugin/abi/arguments.h"
#include "plugin/abi/tables.h"

// Calling the plugin as a client does.
namespace pronghorn::plugin {

using enum abi::Slot;

inline constexpr abi::ElementType kS32{4};

struct Outcome {
  Code code = Code::kOk;
  std::string message;
};

inline Outcome consume(abi::ErrorHandle* error) {
  if (error == nullptr) return {};
  abi::Args<abi::ErrorHandle, int32_t> code = {.object = error};
  abi::Args<abi::ErrorHandle, abi::Text> message = {.object = error};
  abi::Args<abi::ErrorHandle> destroy = {.object = error};
  abi::call(*GetPjrtApi(), Error_GetCode, code);
  abi::call(*GetPjrtApi(), Error_Message, message);
  Outcome outcome = {static_cast<Code>(code.result), std::string(message.result.view())};
  abi::call(*GetPjrtApi(), Error_Destroy, destroy);
  return outcome;
}

template <typename Args>
Outcome call(abi::Slot slot, Args&& args) {
  return consume(abi::call(*GetPjrtApi(), slot, args));
}

template <typename Result, typename Object>
Result get(abi::Slot slot, Object* object) {
  abi::Args<Object, Result> args = {.object = object};
  EXPECT_EQ(call(slot, args).message, "");
  return args.result;
}

template <typename Object>
Outcome act(abi::Slot slot, Object* object) {
  return call(slot, abi::Args<Object>{.object = object});
}

inline void expect_refused(const Outcome& outcome, std::string_view reason,
                           Code code = Code::kInvalidArgument) {
  EXPECT_EQ(outcome.code, code);
  EXPECT_NE(outcome.message.find(reason), std::string::npos) << outcome.message;
}

// A client for programs from vectors of s32 to one such vector.
class VectorClient {
 public:
  explicit VectorClient(int64_t devices = 1) {
    const abi::NamedValue option = {.name = std::string_view("cpu_device_count"),
                                    .type = abi::NamedValue::Type::kInt64,
                                    .integer = devices,
                                    .size = 1};
    abi::ClientCreate create = {.options = {&option, 1}};
    EXPECT_EQ(call(Client_Create, create).message, "");
    client = create.client;
  }
  VectorClient(const VectorClient&) = delete;
  VectorClient& operator=(const VectorClient&) = delete;
  ~VectorClient() { act(Client_Destroy, client); }

  Outcome compile(std::string code, LoadedExecutable*& executable) const {
    const abi::Program program = {{sizeof(abi::Program)}, code, std::string_view("mlir")};
    abi::ClientCompile args = {.client = client, .program = &program};
    Outcome outcome = call(Client_Compile, args);
    executable = args.executable;
    return outcome;
  }

  Outcome upload(const std::vector<int32_t>& values, Buffer*& buffer, int device = 0) const {
    const int64_t length = std::ssize(values);
    abi::BufferFromHost args = {
        .client = client,
        .data = values.data(),
        .type = kS32,
        .dims = {&length, 1},
        .device = get<abi::List<Device*>>(Client_Devices, client).data[device]};
    Outcome outcome = call(Client_BufferFromHostBuffer, args);
    act(Event_Destroy, args.done_with_host_buffer);
    buffer = args.buffer;
    return outcome;
  }

  static Outcome execute(LoadedExecutable* executable, std::span<Buffer* const> arguments,
                         Buffer*& result) {
    const abi::ExecuteOptions options = {{sizeof(abi::ExecuteOptions)}};
    Buffer* const* inputs = arguments.data();
    Buffer** outputs = &result;
    return call(LoadedExecutable_Execute, abi::Execute{.executable = executable,
                                                       .options = &options,
                                                       .arguments = &inputs,
                                                       .devices = 1,
                                                       .argument_count = arguments.size(),
                                                       .outputs = &outputs});
  }

  static std::vector<int32_t> download(Buffer* buffer) {
    std::vector<int32_t> values(get<size_t>(Buffer_OnDeviceSizeInBytes, buffer) / sizeof(int32_t));
    const std::span bytes = std::as_writable_bytes(std::span(values));
    abi::BufferToHost args = {.buffer = buffer, .destination = bytes};
    EXPECT_EQ(call(Buffer_ToHostBuffer, args).message, "");
    act(Event_Destroy, args.event);
    return values;
  }

  Client* client = nullptr;
};

}  // namespace pronghorn::plugin
