// A library of handlers as a third party would write it, against jaxlib's headers alone.

#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

namespace ffi = xla::ffi;

namespace {

using Floats = ffi::Buffer<ffi::F32>;
using FloatResult = ffi::ResultBuffer<ffi::F32>;
using IntResult = ffi::ResultBuffer<ffi::S32>;

ffi::Error write_line(std::string line, ffi::ResultBuffer<ffi::U8> out) {
  line.resize(out->element_count(), ' ');
  std::memcpy(out->typed_data(), line.data(), line.size());
  return ffi::Error::Success();
}

// Writes its attributes out as text.
ffi::Error print_attributes(bool flag, int8_t small, uint64_t large, double real,
                            std::string_view text, ffi::Span<const int32_t> list,
                            ffi::Dictionary nested, ffi::ResultBuffer<ffi::U8> out) {
  std::ostringstream stream;
  stream << flag << ' ' << int{small} << ' ' << large << ' ' << real << ' ' << text << ' '
         << std::accumulate(list.begin(), list.end(), 0) << ' ' << *nested.get<float>("a") << ' '
         << *nested.get<std::string_view>("b");
  return write_line(stream.str(), out);
}

// Copies as many bytes as both have, so that a test sees memory as a handler does.
ffi::Error copy_bytes(ffi::AnyBuffer in, ffi::Result<ffi::AnyBuffer> out) {
  std::memcpy(out->untyped_data(), in.untyped_data(), std::min(in.size_bytes(), out->size_bytes()));
  return ffi::Error::Success();
}

ffi::Error double_in_place(Floats in, FloatResult out) {
  if (in.typed_data() != out->typed_data()) return ffi::Error::Internal("not aliased");
  for (size_t i = 0; i < in.element_count(); ++i) out->typed_data()[i] *= 2;
  return ffi::Error::Success();
}

ffi::Error refuse(bool by_throwing, FloatResult /*out*/) {
  if (by_throwing) throw std::runtime_error("thrown by the handler");
  return {ffi::ErrorCode::kOutOfRange, "returned by the handler"};
}

std::atomic<int> live_counters;

struct Counter {
  static inline ffi::TypeId id = {};

  explicit Counter(int32_t start) : next(start) { ++live_counters; }
  ~Counter() { --live_counters; }

  std::atomic<int32_t> next;
};

ffi::ErrorOr<std::unique_ptr<Counter>> make_counter(int32_t start) {
  if (start < 0) return ffi::Unexpected(ffi::Error::InvalidArgument("negative start"));
  return std::make_unique<Counter>(start);
}

ffi::Error count(Counter* counter, int32_t /*start*/, IntResult out) {
  *out->typed_data() = counter->next++;
  return ffi::Error::Success();
}

ffi::Error reverse_through_scratch(ffi::ScratchAllocator scratch, Floats in, FloatResult out) {
  const std::optional<void*> memory = scratch.Allocate(in.size_bytes(), 16);
  if (!memory) return ffi::Error::Internal("no scratch memory");
  auto* copy = static_cast<float*>(*memory);
  std::reverse_copy(in.typed_data(), in.typed_data() + in.element_count(), copy);
  std::copy_n(copy, in.element_count(), out->typed_data());
  return ffi::Error::Success();
}

// Takes each root in a task of its own, and returns before they have finished.
ffi::Future roots_in_tasks(ffi::ThreadPool pool, Floats in, FloatResult out) {
  ffi::CountDownPromise tasks(static_cast<int64_t>(in.element_count()));
  ffi::Future future(tasks);
  for (size_t i = 0; i < in.element_count(); ++i) {
    pool.Schedule([tasks, x = in.typed_data()[i], root = out->typed_data() + i]() mutable {
      *root = __builtin_sqrtf(x);
      tasks.CountDown(x < 0 ? ffi::Error::InvalidArgument("negative") : ffi::Error::Success());
    });
  }
  return future;
}

ffi::Error describe_run(ffi::RunId run, int32_t device, ffi::ThreadPool pool, IntResult out) {
  out->typed_data()[0] = static_cast<int32_t>(run.run_id);
  out->typed_data()[1] = device;
  out->typed_data()[2] = static_cast<int32_t>(pool.num_threads());
  return ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(PrintAttributes, print_attributes,
                              ffi::Ffi::Bind()
                                  .Attr<bool>("flag")
                                  .Attr<int8_t>("small")
                                  .Attr<uint64_t>("large")
                                  .Attr<double>("real")
                                  .Attr<std::string_view>("text")
                                  .Attr<ffi::Span<const int32_t>>("list")
                                  .Attr<ffi::Dictionary>("nested")
                                  .Ret<ffi::Buffer<ffi::U8>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(CopyBytes, copy_bytes,
                              ffi::Ffi::Bind().Arg<ffi::AnyBuffer>().Ret<ffi::AnyBuffer>(),
                              {ffi::Traits::kCmdBufferCompatible});
XLA_FFI_DEFINE_HANDLER_SYMBOL(DoubleInPlace, double_in_place,
                              ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Refuse, refuse,
                              ffi::Ffi::Bind().Attr<bool>("by_throwing").Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(MakeCounter, make_counter,
                              ffi::Ffi::BindInstantiate().Attr<int32_t>("start"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(Count, count,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::State<Counter>>()
                                  .Attr<int32_t>("start")
                                  .Ret<ffi::Buffer<ffi::S32>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    ReverseThroughScratch, reverse_through_scratch,
    ffi::Ffi::Bind().Ctx<ffi::ScratchAllocator>().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(RootsInTasks, roots_in_tasks,
                              ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(DescribeRun, describe_run,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::RunId>()
                                  .Ctx<ffi::DeviceOrdinal>()
                                  .Ctx<ffi::ThreadPool>()
                                  .Ret<ffi::Buffer<ffi::S32>>());

#if XLA_FFI_API_MINOR >= 6
namespace {

struct Absent {
  using CExtension = XLA_FFI_Extension;
  using Type = bool;

  static constexpr auto kName = "Absent";
  static constexpr int64_t kExtensionType = 1;
  static constexpr int32_t kMajorVersion = 0;
  static constexpr int32_t kMinorVersion = 0;

  static bool Create(const XLA_FFI_Api* /*api*/, const CExtension* /*extension*/) { return true; }
};

ffi::Error print_options(ffi::Dictionary options, ffi::ResultBuffer<ffi::U8> out) {
  std::ostringstream stream;
  stream << *options.get<bool>("flag") << ' ' << *options.get<int64_t>("count") << ' '
         << *options.get<float>("real") << ' ' << *options.get<std::string_view>("text") << ' '
         << (*options.get<ffi::Span<const int64_t>>("list"))[1];
  return write_line(stream.str(), out);
}

ffi::Error use_later_services(ffi::Context context, ffi::LogicalDeviceInfo device,
                              ffi::Dictionary options, IntResult out) {
  const int32_t answers[] = {device.replica_id,
                             device.replica_count,
                             device.partition_id,
                             device.partition_count,
                             static_cast<int32_t>(options.size()),
                             context.get<ffi::Extension<Absent>>().has_value()};
  std::ranges::copy(answers, out->typed_data());
  return ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(UseLaterServices, use_later_services,
                              ffi::Ffi::Bind()
                                  .Ctx()
                                  .Ctx<ffi::LogicalDeviceInfo>()
                                  .Ctx<ffi::CustomOptions>()
                                  .Ret<ffi::Buffer<ffi::S32>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    PrintOptions, print_options,
    ffi::Ffi::Bind().Ctx<ffi::CustomOptions>().Ret<ffi::Buffer<ffi::U8>>());
#endif

extern "C" {

ffi::TypeId* CounterTypeId() { return &Counter::id; }

const ffi::TypeInfo* CounterTypeInfo() {
  static const ffi::TypeInfo info = ffi::MakeTypeInfo<Counter>();
  return &info;
}

int LiveCounters() { return live_counters; }

// The conventions from before the FFI. A status is an optional message.

void SumAndDifference(float** out, const float** in) {
  *out[0] = *in[0] + *in[1];
  *out[1] = *in[0] - *in[1];
}

void CheckedNegate(float* out, const float** in, std::optional<std::string>* status) {
  if (*in[0] == 0) *status = "zero";
  *out = -*in[0];
}

void ParseOpaque(float* out, const void** /*in*/, const char* opaque, size_t size,
                 std::optional<std::string>* /*status*/) {
  *out = std::stof(std::string(opaque, size));
}
}
