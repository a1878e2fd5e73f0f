// The parts of the FFI that only a caller of the C API can reach.

#include <gtest/gtest.h>
#include <xla/ffi/api/ffi.h>

#include "plugin/abi/arguments.h"
#include "plugin/abi/tables.h"
#include "plugin/execute_context.h"
#include "runtime/ffi/registry.h"
#include "runtime/ffi/user_data.h"
#include "runtime/routine.h"

namespace pronghorn::plugin {
namespace {

namespace ffi = xla::ffi;
using enum abi::Slot;
using Out = ffi::Buffer<ffi::S32>;

struct Setting {
  static inline ffi::TypeId id = {};
  int32_t value;
};

ffi::Error read_setting(Setting* setting, ffi::Result<Out> out) {
  *out->typed_data() = setting->value;
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER(kReadUserData, read_setting,
                       ffi::Ffi::Bind().Ctx<ffi::UserData<Setting>>().Ret<Out>());
XLA_FFI_DEFINE_HANDLER(kReadPrepared, read_setting,
                       ffi::Ffi::Bind().Ctx<ffi::Prepared<Setting>>().Ret<Out>());

ffi::ErrorOr<std::unique_ptr<Setting>> prepare_setting(ffi::RemainingRets /*results*/) {
  static int32_t runs = 0;
  return std::make_unique<Setting>(Setting{++runs});
}

XLA_FFI_DEFINE_HANDLER(kPrepare, prepare_setting,
                       ffi::Ffi::Bind<ffi::ExecutionStage::kPrepare>().RemainingRets());

template <typename Args>
bool succeeds(abi::Slot slot, Args&& args) {
  const auto& extension = *abi::find_extension<abi::FfiExtension>(*GetPjrtApi());
  abi::ErrorHandle* error = abi::call(extension, slot, args);
  if (error != nullptr) error->methods->destroy(error);
  return error == nullptr;
}

int32_t run(const std::string& target, const runtime::UserData* user_data = nullptr) {
  const runtime::ForeignSpec spec = {.target = target, .results = {{{DType::kS32}}}};
  runtime::Context context = {.user_data = user_data};
  int32_t result = 0;
  void* address = &result;
  runtime::make_routine(spec, {})->run(context, &address);
  return result;
}

class FfiExtension : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const abi::FfiRegisterType::Info info = {ffi::MakeTypeInfo<Setting>().deleter};
    abi::FfiRegisterType type = {.name = std::string_view("Setting"), .info = &info};
    ASSERT_TRUE(succeeds(FFI_Type_Register, type));
    Setting::id.type_id = type.id;
  }
};

TEST_F(FfiExtension, AHandlerReadsTheCallersUserData) {
  abi::FfiRegisterHandler handler = {.name = std::string_view("read_user_data"),
                                     .execute = kReadUserData,
                                     .platform = std::string_view("Host")};
  ASSERT_TRUE(succeeds(FFI_Register_Handler, handler));
  handler.execute = kReadPrepared;
  EXPECT_FALSE(succeeds(FFI_Register_Handler, handler));

  ExecuteContext context;
  EXPECT_THROW(run("read_user_data", &context.user_data), Error);
  Setting setting = {42};
  abi::FfiAddUserData add = {
      .context = &context, .type_id = Setting::id.type_id, .object = &setting};
  ASSERT_TRUE(succeeds(FFI_UserData_Add, add));
  EXPECT_FALSE(succeeds(FFI_UserData_Add, add));
  EXPECT_EQ(run("read_user_data", &context.user_data), 42);
}

TEST_F(FfiExtension, HandlersForOtherPlatformsAreNotUsed) {
  ASSERT_TRUE(succeeds(FFI_Register_Handler,
                       abi::FfiRegisterHandler{.name = std::string_view("gpu_only"),
                                               .execute = kReadUserData,
                                               .platform = std::string_view("CUDA")}));
  EXPECT_FALSE(runtime::ffi::find_handler("gpu_only"));
}

TEST_F(FfiExtension, ThePrepareStageLeavesStateForEachRun) {
  runtime::ffi::register_handler("prepared", "cpu",
                                 {{.prepare = kPrepare, .execute = kReadPrepared}});
  const int32_t first = run("prepared");
  EXPECT_EQ(run("prepared"), first + 1);
}

}  // namespace
}  // namespace pronghorn::plugin
