// The promises of the C API that JAX never calls on.

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <thread>

#include "plugin/c_api.h"

namespace pronghorn::plugin {
namespace {

abi::MemoryLayout ordered(std::span<const int64_t> minor_to_major) {
  return {.tiled = {.minor_to_major = minor_to_major}, .type = abi::MemoryLayout::Type::kTiled};
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    abi::ClientCreate create = {};
    ASSERT_EQ(call(Client_Create, create).message, "");
    client_ = create.client;
    device_ = *get<abi::List<Device*>>(Client_Devices, client_).data;
  }

  void TearDown() override { EXPECT_EQ(act(Client_Destroy, client_).message, ""); }

  abi::BufferFromHost upload() const {
    return {
        .client = client_, .data = host_.data(), .type = kS32, .dims = dims_, .device = device_};
  }

  Outcome compile(std::string code, std::string_view format, std::string_view options) const {
    const abi::Program program = {{sizeof(abi::Program)}, code, format};
    return call(Client_Compile,
                abi::ClientCompile{.client = client_, .program = &program, .options = options});
  }

  Client* client_ = nullptr;
  Device* device_ = nullptr;
  alignas(64) std::array<int32_t, 6> host_ = {0, 1, 2, 3, 4, 5};
  std::array<int64_t, 2> dims_ = {2, 3};
};

TEST_F(CApi, EverySlotRefusesNullAndShortArguments) {
  for (const abi::Function function : GetPjrtApi()->functions) {
    abi::Header short_args = {.struct_size = 8};
    EXPECT_NE(consume(function(&short_args)).code, Code::kOk);
    EXPECT_NE(consume(function(nullptr)).code, Code::kOk);
  }
}

TEST_F(CApi, EverySlotSurvivesZeroedArguments) {
  size_t refusals = 0;
  for (size_t i = 0; i < GetPjrtApi()->functions.size(); ++i) {
    if (abi::kSlotNames[i].ends_with("_Create")) continue;  // these succeed, and would leak
    std::array<size_t, 64> args = {sizeof(args)};
    refusals += consume(GetPjrtApi()->functions[i](args.data())).code != Code::kOk ? 1 : 0;
  }
  EXPECT_GT(refusals, GetPjrtApi()->functions.size() * 3 / 4);
}

TEST_F(CApi, MissingFunctionsSayWhich) {
  expect_refused(act(Client_DmaMap, client_), "PJRT_Client_DmaMap", Code::kUnimplemented);
}

TEST_F(CApi, AnOlderCallerMayLackNewerFields) {
  abi::BufferView view = {.header = {offsetof(abi::BufferView, memory)},
                          .client = client_,
                          .data = host_.data(),
                          .shape = {dims_, kS32, nullptr},
                          .device = device_,
                          .memory = reinterpret_cast<Memory*>(1)};
  const auto function =
      GetPjrtApi()->functions[static_cast<size_t>(Client_CreateViewOfDeviceBuffer)];
  ASSERT_EQ(consume(function(&view)).message, "");
  EXPECT_EQ(get<Device*>(Buffer_Device, view.buffer), device_);
  EXPECT_EQ(view.memory, reinterpret_cast<Memory*>(1));
  act(Buffer_Destroy, view.buffer);
}

TEST_F(CApi, AnEventEndsOnceAndTellsEveryone) {
  abi::Args<void, Event*> create = {};
  ASSERT_EQ(call(Event_Create, create).message, "");
  Event* event = create.result;
  Outcome told;
  const auto tell = [](abi::ErrorHandle* error, void* out) {
    *static_cast<Outcome*>(out) = consume(error);
  };
  call(Event_OnReady, abi::EventOnReady{.event = event, .callback = tell, .argument = &told});
  EXPECT_FALSE(get<bool>(Event_IsReady, event));

  abi::EventSet set = {.event = event, .status = {10, std::string_view("gave up")}};
  std::thread setter([&] { call(Event_Set, set); });
  expect_refused(act(Event_Await, event), "gave up", Code::kAborted);
  setter.join();
  expect_refused(told, "gave up", Code::kAborted);
  expect_refused(call(Event_Set, set), "already ended", Code::kFailedPrecondition);
  act(Event_Destroy, event);
}

TEST_F(CApi, ABorrowedArrayIsReleasedWithItsLastExternalReference) {
  abi::BufferFromHost args = upload();
  args.semantics = abi::HostBufferSemantics::kImmutableZeroCopy;
  ASSERT_EQ(call(Client_BufferFromHostBuffer, args).message, "");
  act(Buffer_IncreaseExternalReferenceCount, args.buffer);
  act(Buffer_Delete, args.buffer);
  EXPECT_EQ(get<void*>(Buffer_OpaqueDeviceMemoryDataPointer, args.buffer), host_.data());
  EXPECT_FALSE(get<bool>(Event_IsReady, args.done_with_host_buffer));
  act(Buffer_DecreaseExternalReferenceCount, args.buffer);
  EXPECT_TRUE(get<bool>(Event_IsReady, args.done_with_host_buffer));
  expect_refused(act(Buffer_DecreaseExternalReferenceCount, args.buffer), "no external reference");
  expect_refused(act(Buffer_IncreaseExternalReferenceCount, args.buffer), "deleted");
  act(Event_Destroy, args.done_with_host_buffer);
  act(Buffer_Destroy, args.buffer);
}

TEST_F(CApi, ABufferKeepsItsLayoutAndIsReadInAnyOther) {
  const std::array<int64_t, 2> by_column = {0, 1};
  const abi::MemoryLayout device_layout = ordered(by_column);
  abi::BufferFromHost args = upload();
  args.layout = &device_layout;
  ASSERT_EQ(call(Client_BufferFromHostBuffer, args).message, "");

  std::array<int32_t, 6> read = {};
  abi::BufferToHost download = {.buffer = args.buffer};
  call(Buffer_ToHostBuffer, download);
  EXPECT_EQ(download.destination.size, sizeof(read));
  download.destination.data = reinterpret_cast<std::byte*>(read.data());
  call(Buffer_ToHostBuffer, download);
  EXPECT_EQ(read, (std::array{0, 3, 1, 4, 2, 5}));

  const std::array<int64_t, 2> strides = {12, 4};
  const abi::MemoryLayout by_row = {.strides = {.bytes = strides},
                                    .type = abi::MemoryLayout::Type::kStrides};
  download.layout = &by_row;
  call(Buffer_ToHostBuffer, download);
  EXPECT_EQ(read, host_);

  download.destination.size = 4;
  expect_refused(call(Buffer_ToHostBuffer, download), "room for 4");
  expect_refused(call(Buffer_CopyRawToHost,
                      abi::BufferRawToHost{.buffer = args.buffer, .offset = 20, .size = 8}),
                 "offset 20");
  act(Buffer_Destroy, args.buffer);
}

TEST_F(CApi, ImpossibleArraysAreRefused) {
  abi::BufferFromHost args = upload();
  const std::array<int64_t, 2> repeated = {1, 1};
  const abi::MemoryLayout layout = ordered(repeated);
  args.layout = &layout;
  expect_refused(call(Client_BufferFromHostBuffer, args), "does not order 2 axes");
  args = upload();
  args.type = abi::ElementType{99};
  expect_refused(call(Client_BufferFromHostBuffer, args), "element type 99");
  const std::vector<int64_t> ones(65, 1);
  args = upload();
  args.dims = ones;
  expect_refused(call(Client_BufferFromHostBuffer, args), "rank 65");
  const abi::MemoryLayout null_layout = {.tiled = {.minor_to_major = {nullptr, 2}},
                                         .type = abi::MemoryLayout::Type::kTiled};
  args = upload();
  args.layout = &null_layout;
  expect_refused(call(Client_BufferFromHostBuffer, args), "does not order 2 axes");
  dims_ = {-1, 3};
  expect_refused(call(Client_BufferFromHostBuffer, upload()), "no array can have");
  dims_ = {int64_t{1} << 31, int64_t{1} << 31};
  expect_refused(call(Client_BufferFromHostBuffer, upload()), "no array can have");
  dims_ = {int64_t{1} << 30, int64_t{1} << 30};
  EXPECT_EQ(call(Client_BufferFromHostBuffer, upload()).code, Code::kResourceExhausted);
}

TEST_F(CApi, AnErrorBufferGivesItsErrorToWhoeverReadsIt) {
  abi::BufferOfError args = {.client = client_,
                             .status = {15, std::string_view("lost")},
                             .shape = {dims_, kS32, nullptr},
                             .memory = get<Memory*>(Device_DefaultMemory, device_)};
  ASSERT_EQ(call(Client_CreateErrorBuffer, args).message, "");
  auto* ready = get<Event*>(Buffer_ReadyEvent, args.buffer);
  expect_refused(act(Event_Error, ready), "lost", Code::kDataLoss);
  expect_refused(act(Buffer_IncreaseExternalReferenceCount, args.buffer), "lost", Code::kDataLoss);
  act(Event_Destroy, ready);
  act(Buffer_Destroy, args.buffer);
}

TEST(Execute, RefusesWrongArgumentsAndLeavesThemValid) {
  const VectorClient api(2);
  LoadedExecutable* executable = nullptr;
  api.compile(
      R"(func.func @main(%x: tensor<2xi32> {tf.aliasing_output = 0 : i32}, %y: tensor<2xi32>)
    -> tensor<2xi32> { return %y : tensor<2xi32> })",
      executable);
  Buffer *good = nullptr, *longer = nullptr, *elsewhere = nullptr, *deleted = nullptr;
  api.upload({1, 2}, good);
  api.upload({1, 2, 3}, longer);
  api.upload({1, 2}, elsewhere, 1);
  api.upload({1, 2}, deleted);
  act(Buffer_Delete, deleted);
  const auto run = [&](const std::vector<Buffer*>& arguments) {
    Buffer* result = nullptr;
    return VectorClient::execute(executable, arguments, result);
  };
  expect_refused(run({good}), "takes 2 arguments, but was given 1");
  expect_refused(run({good, nullptr}), "is null");
  expect_refused(run({good, longer}), "must be s32[2], but is s32[3]");
  expect_refused(run({good, elsewhere}), "is on CpuDevice(id=1)");
  expect_refused(run({good, deleted}), "deleted");
  expect_refused(run({good, good}), "marked for donation");
  act(LoadedExecutable_Delete, executable);
  expect_refused(run({good, longer}), "the executable has been deleted");
  EXPECT_EQ(VectorClient::download(good), (std::vector{1, 2}));
  for (Buffer* buffer : {good, longer, elsewhere, deleted}) act(Buffer_Destroy, buffer);
  act(LoadedExecutable_Destroy, executable);
}

TEST_F(CApi, BadProgramsAndOptionsAreRefused) {
  expect_refused(compile("x", "hlo", ""), "not 'hlo'", Code::kUnimplemented);
  expect_refused(compile("x", "mlir", "\x1a\x7f"), "options are malformed");
  expect_refused(compile("x", "mlir", "\x1a\x02\x20\x02\x20\x01"), "portable executable has one");
  EXPECT_NE(compile("x", "mlir", "").code, Code::kOk);
  expect_refused(call(Executable_DeserializeAndLoad,
                      abi::DeserializeAndLoad{.client = client_, .bytes = std::string_view("x")}),
                 "not serialized by Pronghorn");
}

}  // namespace
}  // namespace pronghorn::plugin
