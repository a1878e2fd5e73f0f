// The routines that call code registered from outside: typed FFI handlers and older targets.

#include <absl/container/fixed_array.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/boundary.h"
#include "runtime/attention.h"
#include "runtime/builtins.h"
#include "runtime/ffi/encoding.h"
#include "runtime/ffi/host.h"
#include "runtime/ffi/registry.h"
#include "runtime/routine.h"

namespace pronghorn::runtime {
namespace ffi {
namespace {

// StableHLO's numbering of the calling conventions.
enum ApiVersion : uint8_t { kOriginal = 1, kStatusReturning, kStatusReturningUnified, kTypedFfi };

// Rethrows whatever foreign code threw or returned, saying which call it came from.
[[noreturn]] void blame(const ForeignSpec& spec) {
  const Error error = current_error();
  fail(error.code(), "{}\n  in custom call '{}'{}{}", error.what(), spec.target,
       spec.location.empty() ? "" : " at ", spec.location);
}

void require_supported_version(XLA_FFI_Handler* handler) {
  XLA_FFI_Metadata metadata = {XLA_FFI_Metadata_STRUCT_SIZE, {XLA_FFI_Api_Version_STRUCT_SIZE}};
  XLA_FFI_Metadata_Extension query = {
      {XLA_FFI_Metadata_Extension_STRUCT_SIZE, XLA_FFI_Extension_Metadata}, &metadata};
  XLA_FFI_CallFrame frame = {.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE,
                             .extension_start = &query.extension_base,
                             .api = host_api(),
                             .stage = XLA_FFI_ExecutionStage_EXECUTE,
                             .args = {XLA_FFI_Args_STRUCT_SIZE},
                             .rets = {XLA_FFI_Rets_STRUCT_SIZE},
                             .attrs = {XLA_FFI_Attrs_STRUCT_SIZE}};
  invoke(handler, frame);
  const XLA_FFI_Api_Version& version = metadata.api_version;
  // A later minor version only adds services, and fields that the sizes of structs make known.
  require(
      version.major_version == XLA_FFI_API_MAJOR && version.minor_version >= 1,
      "the handler was built for FFI {}.{}, and Pronghorn speaks {}.1 and its later minor versions",
      version.major_version, version.minor_version, XLA_FFI_API_MAJOR);
}

class TypedCall final : public Routine {
 public:
  TypedCall(ForeignSpec spec, const Handler& handler)
      : spec_(std::move(spec)),
        stages_(handler.stages),
        attributes_(spec_.attributes),
        operand_kinds_(spec_.operands.size(), XLA_FFI_ArgType_BUFFER),
        result_kinds_(spec_.results.size(), XLA_FFI_RetType_BUFFER) {
    require_supported_version(stages_.execute);
    const bool packs = (handler.traits & kTakesUnpackedElements) == 0;
    for (ForeignSpec::Argument& operand : spec_.operands) describe(operand, packs);
    for (ForeignSpec::Argument& result : spec_.results) describe(result, packs);
    if (stages_.instantiate != nullptr) instantiate();
  }

  void run(Context& context, void* const* addresses) const override try {
    XLA_FFI_ExecutionContext call{.run = &context, .states = {state_}};
    Buffers buffers(buffers_.begin(), buffers_.end());
    for (size_t i = 0; i < buffers.size(); ++i) buffers[i].data = addresses[i];
    const std::vector<Allocation> packed_operands = pack_operands(buffers);
    run_stage(stages_.prepare, XLA_FFI_ExecutionStage_PREPARE, call, buffers);
    run_stage(stages_.initialize, XLA_FFI_ExecutionStage_INITIALIZE, call, buffers);
    run_stage(stages_.execute, XLA_FFI_ExecutionStage_EXECUTE, call, buffers);
    for (const size_t i : packed_) {
      if (!is_operand(i)) unpack_in_place(type_of(i), static_cast<std::byte*>(addresses[i]));
    }
  } catch (...) {
    blame(spec_);
  }

 private:
  static constexpr size_t kInlineBuffers = 12;
  using Buffers = absl::FixedArray<XLA_FFI_Buffer, kInlineBuffers>;

  bool is_operand(size_t buffer) const { return buffer < spec_.operands.size(); }

  const ArrayType& type_of(size_t buffer) const {
    return is_operand(buffer) ? spec_.operands[buffer].type
                              : spec_.results[buffer - spec_.operands.size()].type;
  }

  void describe(ForeignSpec::Argument& argument, bool packs) {
    ArrayType& type = argument.type;
    if (packs && is_packed(type.dtype)) packed_.push_back(buffers_.size());
    buffers_.push_back({.struct_size = XLA_FFI_Buffer_STRUCT_SIZE,
                        .dtype = argument.is_token ? XLA_FFI_DataType_TOKEN : encode(type.dtype),
                        .rank = argument.is_token ? 0 : type.rank(),
                        .dims = type.shape.data()});
  }

  void instantiate() {
    XLA_FFI_ExecutionContext call;
    Buffers buffers(buffers_.begin(), buffers_.end());
    run_stage(stages_.instantiate, XLA_FFI_ExecutionStage_INSTANTIATE, call, buffers);
    state_ = call.states[XLA_FFI_ExecutionStage_INSTANTIATE];
  }

  // An operand that a result aliases is packed where it lies; the others are only ours to read.
  std::vector<Allocation> pack_operands(Buffers& buffers) const {
    std::vector<Allocation> copies;
    const auto results = std::span(buffers.data(), buffers.size()).subspan(spec_.operands.size());
    for (const size_t i : packed_) {
      if (!is_operand(i)) break;
      auto* elements = static_cast<std::byte*>(buffers[i].data);
      const Allocation& copy = copies.emplace_back(type_of(i).bytes());
      pack(type_of(i), elements, copy.data());
      if (std::ranges::find(results, elements, &XLA_FFI_Buffer::data) == results.end()) {
        buffers[i].data = copy.data();
      } else {
        std::copy_n(copy.data(), copy.size(), elements);
      }
    }
    return copies;
  }

  void run_stage(XLA_FFI_Handler* handler, XLA_FFI_ExecutionStage stage,
                 XLA_FFI_ExecutionContext& call, Buffers& buffers) const {
    if (handler == nullptr) return;
    absl::FixedArray<void*, kInlineBuffers> pointers(buffers.size());
    for (size_t i = 0; i < buffers.size(); ++i) pointers[i] = &buffers[i];
    XLA_FFI_CallFrame frame = {
        .struct_size = XLA_FFI_CallFrame_STRUCT_SIZE,
        .api = host_api(),
        .ctx = &call,
        .stage = stage,
        .args = {XLA_FFI_Args_STRUCT_SIZE, nullptr, std::ssize(operand_kinds_),
                 const_cast<XLA_FFI_ArgType*>(operand_kinds_.data()), pointers.data()},
        .rets = {XLA_FFI_Rets_STRUCT_SIZE, nullptr, std::ssize(result_kinds_),
                 const_cast<XLA_FFI_RetType*>(result_kinds_.data()),
                 pointers.data() + operand_kinds_.size()},
        .attrs = attributes_.get()};
    call_out([&] { invoke(handler, frame); });
  }

  ForeignSpec spec_;
  XLA_FFI_Handler_Bundle stages_;
  EncodedAttributes attributes_;
  std::vector<XLA_FFI_ArgType> operand_kinds_;
  std::vector<XLA_FFI_RetType> result_kinds_;
  std::vector<XLA_FFI_Buffer> buffers_;  // operands, then results, without addresses
  std::vector<size_t> packed_;           // which of them the handler takes packed
  State state_;
};

class UntypedCall final : public Routine {
 public:
  UntypedCall(ForeignSpec spec, void* target) : spec_(std::move(spec)), target_(target) {}

  void run(Context& /*context*/, void* const* addresses) const override try {
    void* const* results = addresses + spec_.operands.size();
    // Several results come as a list of addresses, and one as its own.
    const void* out = spec_.results.size() == 1 ? results[0] : static_cast<const void*>(results);
    Status status;
    if (spec_.api_version == kStatusReturningUnified) {
      call(out, addresses, spec_.opaque.data(), spec_.opaque.size(), &status);
    } else if (spec_.api_version == kStatusReturning) {
      call(out, addresses, &status);
    } else {
      call(out, addresses);
    }
    if (status.failure) throw Error(Code::kInternal, *status.failure);
  } catch (...) {
    blame(spec_);
  }

 private:
  // XlaCustomCallStatus, which targets fill in with their own copy of XLA's setter.
  struct Status {
    std::optional<std::string> failure;
  };

  template <typename... Args>
  void call(Args... args) const {
    call_out([&] { reinterpret_cast<void (*)(Args...)>(target_)(args...); });
  }

  ForeignSpec spec_;
  void* target_;
};

std::unique_ptr<Routine> make_call(const ForeignSpec& spec) {
  if (std::unique_ptr<Routine> builtin = make_builtin(spec)) return builtin;
  const std::optional<Handler> handler = find_handler(spec.target);
  void* untyped_target = find_untyped_target(spec.target);
  if (!handler && untyped_target == nullptr) {
    fail(Code::kNotFound, "No FFI handler registered for {} on the CPU", spec.target);
  }
  if (spec.api_version == kTypedFfi) {
    require(handler.has_value(), "the call uses the typed FFI, but the target is untyped");
    return std::make_unique<TypedCall>(spec, *handler);
  }
  require(spec.api_version >= kOriginal && spec.api_version < kTypedFfi,
          "there is no custom call api_version {}", spec.api_version);
  require(untyped_target != nullptr, "the call is untyped, but the target uses the typed FFI");
  return std::make_unique<UntypedCall>(spec, untyped_target);
}

}  // namespace
}  // namespace ffi

std::unique_ptr<Routine> make_routine(const ForeignSpec& spec, RoutineTypes /*types*/) try {
  return ffi::make_call(spec);
} catch (...) {
  ffi::blame(spec);
}

}  // namespace pronghorn::runtime
