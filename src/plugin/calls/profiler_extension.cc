// The structs are laid out as `profiler_c_api.h` has them. jaxlib leaves their sizes unset.

#include <cstring>
#include <string>

#include "plugin/calls/function_table.h"
#include "plugin/calls/tool_extensions.h"
#include "profile/xspace.h"

namespace pronghorn::plugin {
namespace {

constexpr auto kProfilerType = static_cast<abi::ExtensionType>(1);

struct Profiler {
  void stop() {
    if (std::exchange(is_running, false)) xspace = profile::to_xspace(profile::stop_tracing());
  }

  bool is_running = false;
  std::string xspace;
};

struct CreateArgs {
  size_t struct_size;
  abi::Text options;
  Profiler* profiler;
};

struct ProfilerArgs {
  size_t struct_size;
  Profiler* profiler;
};

struct CollectArgs {
  size_t struct_size;
  Profiler* profiler;
  char* buffer;
  size_t size;
};

void create(CreateArgs& args) { args.profiler = new Profiler; }

void destroy(ProfilerArgs& args) {
  const std::unique_ptr<Profiler> profiler(args.profiler);
  if (profiler != nullptr && profiler->is_running) profile::stop_tracing();
}

void start(ProfilerArgs& args) {
  Profiler& profiler = given(args.profiler, "profiler");
  profile::start_tracing();
  profiler.is_running = true;
}

void stop(ProfilerArgs& args) { given(args.profiler, "profiler").stop(); }

// The header has callers come back with a buffer of their own, but jaxlib reads ours.
void collect(CollectArgs& args) {
  std::string& xspace = given(args.profiler, "profiler").xspace;
  if (args.buffer == nullptr) args.buffer = xspace.data();
  std::memmove(args.buffer, xspace.data(), xspace.size());
  args.size = xspace.size();
}

template <typename Args, void (*kBody)(Args&)>
abi::ErrorHandle* guarded(void* args) noexcept try {
  kBody(given(static_cast<Args*>(args), "profiler's argument"));
  return nullptr;
} catch (...) {
  return to_handle(current_error());
}

struct ProfilerApi {
  size_t struct_size = sizeof(ProfilerApi);
  void* reserved = nullptr;
  // Its errors are PJRT's own.
  void (*destroy_error)(abi::Args<abi::ErrorHandle>*) = [](auto* args) {
    if (args->object != nullptr) args->object->methods->destroy(args->object);
  };
  void (*error_message)(abi::Args<const abi::ErrorHandle, abi::Text>*) = [](auto* args) {
    args->object->methods->message(args->object, &args->result.data, &args->result.size);
  };
  abi::ErrorHandle* (*error_code)(abi::Args<const abi::ErrorHandle, int>*) =
      [](auto* args) -> abi::ErrorHandle* {
    args->result = args->object->methods->code(args->object);
    return nullptr;
  };
  std::array<abi::Function, 5> functions = {
      guarded<CreateArgs, create>, guarded<ProfilerArgs, destroy>, guarded<ProfilerArgs, start>,
      guarded<ProfilerArgs, stop>, guarded<CollectArgs, collect>};
};
static_assert(sizeof(ProfilerApi) == 80, "jaxlib takes no other size");

struct ProfilerExtension {
  abi::ExtensionHeader header;
  const ProfilerApi* api;
  int64_t context_id = 0;
};

}  // namespace

const abi::ExtensionHeader* link_profiler_extension(const abi::ExtensionHeader* next) {
  static const ProfilerApi api;
  static const ProfilerExtension extension{{sizeof(ProfilerExtension), kProfilerType, next}, &api};
  return &extension.header;
}

}  // namespace pronghorn::plugin
