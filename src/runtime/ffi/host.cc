#include "runtime/ffi/host.h"

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <new>
#include <string_view>

#include "base/boundary.h"
#include "base/shape.h"
#include "runtime/ffi/custom_options.h"
#include "runtime/ffi/later_versions.h"
#include "runtime/ffi/registry.h"
#include "runtime/ffi/task_queue.h"
#include "runtime/ffi/user_data.h"
#include "runtime/thread_pool.h"

struct XLA_FFI_Error {
  pronghorn::Error error;
};

struct XLA_FFI_Future {
 public:
  void complete(XLA_FFI_Error* error) {
    // Notifies under the lock, because the waiter destroys this as soon as it wakes.
    const std::lock_guard lock(mutex_);
    error_ = error;
    is_complete_ = true;
    completed_.notify_one();
  }

  XLA_FFI_Error* wait() {
    std::unique_lock lock(mutex_);
    completed_.wait(lock, [this] { return is_complete_; });
    return error_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable completed_;
  bool is_complete_ = false;
  XLA_FFI_Error* error_ = nullptr;
};

namespace pronghorn::runtime::ffi {
namespace {

// For when there is no memory left to say anything else.
XLA_FFI_Error out_of_memory = {Error(Code::kResourceExhausted, "out of memory")};

XLA_FFI_Error* new_error(const Error& error) {
  auto* handle = new (std::nothrow) XLA_FFI_Error{error};
  return handle != nullptr ? handle : &out_of_memory;
}

struct DeleteError {
  void operator()(XLA_FFI_Error* error) const {
    if (error != &out_of_memory) delete error;
  }
};

// Makes a service of a function that throws.
template <auto function, typename Args>
XLA_FFI_Error* guarded(Args* args) noexcept {
  try {
    require(args != nullptr, "an FFI service was called without arguments");
    function(*args);
    return nullptr;
  } catch (...) {
    return new_error(current_error());
  }
}

template <typename Args>
void require_size(const Args& args, size_t size = sizeof(Args)) {
  require(round_up(args.struct_size, alignof(Args)) >= size,
          "an FFI service needs {} bytes of arguments, but got {}", size, args.struct_size);
}

template <auto function, typename Args>
void with_size_checked(Args& args) {
  require_size(args);
  function(args);
}

// As `guarded`, for the services whose arguments have had one layout in every version.
template <auto function, typename Args>
XLA_FFI_Error* service(Args* args) noexcept {
  return guarded<with_size_checked<function, Args>>(args);
}

std::string_view text(XLA_FFI_ByteSpan span) { return {span.ptr, span.len}; }

const Context& current_run(const XLA_FFI_ExecutionContext* context) {
  if (context == nullptr || context->run == nullptr) {
    fail(Code::kFailedPrecondition, "no program is running while a handler is instantiated");
  }
  return *context->run;
}

XLA_FFI_Error* create_error(XLA_FFI_Error_Create_Args* args) noexcept try {
  return new_error({error_code(args->errc), args->message == nullptr ? "" : args->message});
} catch (const std::bad_alloc&) {
  return &out_of_memory;
}

void get_message(XLA_FFI_Error_GetMessage_Args* args) {
  const Error& error = args->error->error;
  args->message = error.what();
  if (args->struct_size > sizeof *args) {
    reinterpret_cast<ErrorDetailsArgs*>(args)->code = static_cast<XLA_FFI_Error_Code>(error.code());
  }
}

void destroy_error(XLA_FFI_Error_Destroy_Args* args) { DeleteError()(args->error); }

void add_handler(XLA_FFI_Handler_Register_Args& args) {
  const XLA_FFI_Handler_Traits traits =
      args.struct_size > sizeof args ? reinterpret_cast<RegisterRecordingHandlerArgs&>(args).traits
                                     : args.traits;
  register_handler(text(args.name), text(args.platform), {args.bundle, traits});
}

void get_stream(XLA_FFI_Stream_Get_Args& /*args*/) {
  fail(Code::kUnimplemented, "a CPU has no streams");
}

void add_type(XLA_FFI_Type_Register_Args& args) {
  // The stated size stops short of `type_info`, which every version that we accept has.
  require_size(args, XLA_FFI_Type_Register_Args_STRUCT_SIZE);
  const Deleter deleter = args.type_info == nullptr ? nullptr : args.type_info->deleter;
  args.type_id->type_id = register_type(text(args.name), args.type_id->type_id, deleter);
}

void get_user_data(XLA_FFI_ExecutionContext_Get_Args& args) {
  const UserData* user_data = current_run(args.ctx).user_data;
  args.data = user_data == nullptr ? nullptr : user_data->find(args.type_id->type_id);
  if (args.data == nullptr) {
    fail(Code::kNotFound, "the execute context has no data of type {}", args.type_id->type_id);
  }
}

// The arguments of State_Set and State_Get before version 0.3, when only one stage had state.
struct UnstagedStateArgs {
  size_t struct_size;
  XLA_FFI_Extension_Base* extension_start;
  XLA_FFI_ExecutionContext* ctx;
  XLA_FFI_TypeId* type_id;
  void* state;
};

struct StateAccess {
  State& state;
  int64_t type_id;
  void*& object;
};

template <typename Args>
StateAccess access_state(Args& args) {
  if (args.struct_size == sizeof(UnstagedStateArgs)) {
    auto& old = reinterpret_cast<UnstagedStateArgs&>(args);
    return {old.ctx->states[XLA_FFI_ExecutionStage_INSTANTIATE], old.type_id->type_id, old.state};
  }
  require_size(args);
  require(args.stage < args.ctx->states.size(), "the execute stage of a handler has no state");
  return {args.ctx->states[args.stage], args.type_id->type_id, args.state};
}

void set_state(XLA_FFI_State_Set_Args& args) {
  const auto [state, type_id, object] = access_state(args);
  if (state.type_id != 0) fail(Code::kFailedPrecondition, "the handler's state is already set");
  const Deleter deleter = deleter_of(type_id);
  require(deleter != nullptr, "FFI type {} cannot be state: it has no deleter", type_id);
  state = {type_id, std::shared_ptr<void>(object, deleter)};
}

void get_state(XLA_FFI_State_Get_Args& args) {
  const auto [state, type_id, object] = access_state(args);
  if (state.type_id == 0) fail(Code::kNotFound, "the handler's state is not set");
  require(state.type_id == type_id, "the handler's state has type {}, not {}", state.type_id,
          type_id);
  object = state.object.get();
}

void allocate_scratch(XLA_FFI_DeviceMemory_Allocate_Args& args) {
  require(std::has_single_bit(args.alignment) && args.alignment <= kAlignment,
          "scratch memory is aligned to a power of two of at most {}, not {}", kAlignment,
          args.alignment);
  const auto bytes = static_cast<int64_t>(std::min<size_t>(args.size, INT64_MAX - kAlignment));
  Allocation memory(round_up(bytes, static_cast<int64_t>(args.alignment)));
  args.data = memory.data();
  const std::lock_guard lock(args.ctx->scratch_mutex);
  args.ctx->scratch.push_back(std::move(memory));
}

void free_scratch(XLA_FFI_DeviceMemory_Free_Args& args) {
  const std::lock_guard lock(args.ctx->scratch_mutex);
  const auto found = std::ranges::find(args.ctx->scratch, args.data, &Allocation::data);
  require(found != args.ctx->scratch.end(), "this call has no scratch memory at {}", args.data);
  args.ctx->scratch.erase(found);
}

void schedule_task(XLA_FFI_ThreadPool_Schedule_Args& args) { schedule(args.task, args.data); }

void count_threads(XLA_FFI_ThreadPool_NumThreads_Args& args) { *args.num_threads = thread_count(); }

void create_future(XLA_FFI_Future_Create_Args& args) {
  require_size(args, XLA_FFI_Future_Create_Args_STRUCT_SIZE);  // which also stops short
  args.future = new XLA_FFI_Future;
}

void set_available(XLA_FFI_Future_SetAvailable_Args& args) { args.future->complete(nullptr); }

void set_error(XLA_FFI_Future_SetError_Args& args) {
  require(args.error != nullptr, "a future's error must not be null");
  args.future->complete(args.error);
}

void get_run_id(XLA_FFI_RunId_Get_Args& args) { args.run_id = current_run(args.ctx).run_id; }

void get_device(XLA_FFI_DeviceOrdinal_Get_Args& args) {
  args.device_ordinal = current_run(args.ctx).device_id;
}

void find_extension(FindExtensionArgs& args) { args.extension = nullptr; }

void get_custom_options(CustomOptionsArgs& args) {
  static constexpr XLA_FFI_Attrs kNone = {XLA_FFI_Attrs_STRUCT_SIZE};
  const Context* run = args.ctx != nullptr ? args.ctx->run : nullptr;
  const UserData* given = run != nullptr ? run->user_data : nullptr;
  args.attrs = given != nullptr && given->options != nullptr ? &given->options->get() : &kNone;
}

void get_logical_device(LogicalDeviceArgs& args) {
  const Context& run = current_run(args.ctx);
  args.replica_id = run.device_index / run.partitions;
  args.partition_id = run.device_index % run.partitions;
  args.replica_count = run.replicas;
  args.partition_count = run.partitions;
}

XLA_FFI_Error* unknown_service(void* /*args*/) noexcept try {
  fail(Code::kUnimplemented, "the handler needs a service that is newer than FFI 0.{}",
       kMinorVersion);
} catch (...) {
  return new_error(current_error());
}

constexpr XLA_FFI_Api kBaseApi = {
    .struct_size = offsetof(Api, unknown),
    .api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR, kMinorVersion},
    .XLA_FFI_Error_Create = create_error,
    .XLA_FFI_Error_GetMessage = get_message,
    .XLA_FFI_Error_Destroy = destroy_error,
    .XLA_FFI_Handler_Register = service<add_handler>,
    .XLA_FFI_Stream_Get = service<get_stream>,
    .XLA_FFI_Type_Register = guarded<add_type>,
    .XLA_FFI_ExecutionContext_Get = service<get_user_data>,
    .XLA_FFI_State_Set = guarded<set_state>,
    .XLA_FFI_State_Get = guarded<get_state>,
    .XLA_FFI_DeviceMemory_Allocate = service<allocate_scratch>,
    .XLA_FFI_DeviceMemory_Free = service<free_scratch>,
    .XLA_FFI_ThreadPool_Schedule = service<schedule_task>,
    .XLA_FFI_ThreadPool_NumThreads = service<count_threads>,
    .XLA_FFI_Future_Create = guarded<create_future>,
    .XLA_FFI_Future_SetAvailable = service<set_available>,
    .XLA_FFI_Future_SetError = service<set_error>,
    .XLA_FFI_RunId_Get = service<get_run_id>,
    .XLA_FFI_DeviceOrdinal_Get = service<get_device>,
};

constexpr Api kApi = [] {
  Api api{kBaseApi, service<find_extension>, service<get_custom_options>,
          service<get_logical_device>};
  api.unknown.fill(unknown_service);
  return api;
}();

}  // namespace

const XLA_FFI_Api* host_api() { return &kApi.base; }

void invoke(XLA_FFI_Handler* handler, XLA_FFI_CallFrame& frame) {
  frame.future = nullptr;
  std::unique_ptr<XLA_FFI_Error, DeleteError> error(handler(&frame));
  if (error == nullptr && frame.future != nullptr) {
    error.reset(std::unique_ptr<XLA_FFI_Future>(frame.future)->wait());
  }
  if (error != nullptr) throw Error(error->error);
}

}  // namespace pronghorn::runtime::ffi
