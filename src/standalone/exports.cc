// Loads and runs programs that were compiled ahead of time.

#include <absl/container/fixed_array.h>

#include <cstring>
#include <mutex>

#include "base/boundary.h"
#include "base/float_mode.h"
#include "standalone/image.h"

namespace pronghorn::standalone {
namespace {

void require_cpu(Isa isa) {
  if (isa > host_target().isa) {
    fail(Code::kFailedPrecondition, "the program was compiled for {}, which this CPU lacks",
         target_for(isa).name);
  }
}

runtime::Program link(const Image& image, Manifest& manifest) {
  require_cpu(manifest.isa);
  for (size_t i = 0; image.import_names[i] != nullptr; ++i) {
    image.imports[i] = import_address(image.import_names[i]);
    PRONGHORN_CHECK(image.imports[i] != nullptr);
  }
  size_t next = 0;
  for (runtime::CallTable::Procedure& procedure : manifest.table.procedures) {
    for (Bytes& constant : procedure.constants) {
      constant =
          Bytes({std::shared_ptr<void>(), image.constants[next]}, manifest.constant_bytes[next]);
      ++next;
    }
  }
  std::vector<runtime::Entry> functions;
  for (const runtime::Entry* entry = image.functions; *entry != nullptr; ++entry) {
    functions.push_back(*entry);
  }
  return {std::move(manifest.table), std::move(functions)};
}

void* checked(const void* const* addresses, size_t i, const Manifest::Array& array,
              std::string_view list) {
  if (array.bytes == 0) return nullptr;
  require(addresses != nullptr && addresses[i] != nullptr, "{}[{}] is null", list, i);
  require((reinterpret_cast<intptr_t>(addresses[i]) & (array.alignment - 1)) == 0,
          "{}[{}] is not aligned to {} bytes", list, i, array.alignment);
  return const_cast<void*>(addresses[i]);
}

thread_local std::optional<Error> last_error;

}  // namespace

// It is never freed, since another thread may be running it when the process exits.
class LoadedProgram {
 public:
  static const LoadedProgram& of(Image& image) {
    if (const LoadedProgram* loaded = image.loaded) return *loaded;
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (image.loaded == nullptr) image.loaded = new LoadedProgram(image);
    return *image.loaded;
  }

  void run(const void* const* inputs, void* const* outputs) const {
    const size_t input_count = manifest_.inputs.size();
    absl::FixedArray<void*, 32> arguments(input_count + manifest_.outputs.size());
    for (size_t i = 0; i < input_count; ++i) {
      arguments[i] = checked(inputs, i, manifest_.inputs[i], "inputs");
    }
    for (size_t i = 0; i < manifest_.outputs.size(); ++i) {
      const Manifest::Array& array = manifest_.outputs[i];
      void* output = arguments[input_count + i] = checked(outputs, i, array, "outputs");
      if (!array.overwritten_input || array.bytes == 0) continue;
      void* input = std::exchange(arguments[*array.overwritten_input], output);
      if (input != output) std::memmove(output, input, array.bytes);
    }
    const StandardFloatMode mode;
    runtime::Context context;
    program_.run(context, {arguments.data(), arguments.size()}, program_.make_arena());
  }

 private:
  explicit LoadedProgram(const Image& image)
      : manifest_(Manifest::load({image.manifest, image.manifest_bytes})),
        program_(link(image, manifest_)) {}

  Manifest manifest_;
  runtime::Program program_;
};

#pragma GCC visibility push(default)

extern "C" int pronghorn_standalone_run(const void* const* inputs, void* const* outputs,
                                        Image* image) noexcept try {
  LoadedProgram::of(*image).run(inputs, outputs);
  return 0;
} catch (...) {
  last_error = current_error();
  return static_cast<int>(last_error->code());
}

extern "C" const char* pronghorn_standalone_error() noexcept {
  return last_error ? last_error->what() : "";
}

#pragma GCC visibility pop

}  // namespace pronghorn::standalone
