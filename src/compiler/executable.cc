#include "compiler/executable.h"

#include <absl/container/inlined_vector.h>

#include "base/float_mode.h"
#include "compiler/archive.h"
#include "compiler/memory_use.h"
#include "compiler/pipeline.h"

namespace pronghorn {
namespace {

std::vector<runtime::Entry> entries_of(const std::vector<codegen::MachineCode>& code) {
  std::vector<runtime::Entry> entries;
  entries.reserve(code.size());
  for (const auto& [symbol, object] : code) entries.push_back(object->entry(symbol));
  return entries;
}

class NativeExecutable final : public Executable {
 public:
  explicit NativeExecutable(Compiled compiled)
      : signature_(std::move(compiled.signature)),
        stats_(compiled.stats),
        code_(std::move(compiled.code)),
        program_(std::move(compiled.table), entries_of(code_)),
        working_bytes_(pronghorn::working_bytes(signature_, program_.table())) {}

  const Signature& signature() const override { return signature_; }
  const ProgramStats& stats() const override { return stats_; }

  std::string serialize() const override {
    return save_archive(signature_, stats_, program_.table(), code_);
  }

  int64_t working_bytes() const override { return working_bytes_; }
  std::string largest_values() const override {
    return pronghorn::largest_values(*program_.table().sources);
  }
  runtime::Allocation make_arena() const override { return program_.make_arena(); }

  void run(runtime::Context& context, std::span<void* const> parameters,
           std::span<void* const> results, const runtime::Allocation& arena) const override {
    absl::InlinedVector<void*, 32> arguments(parameters.begin(), parameters.end());
    arguments.insert(arguments.end(), results.begin(), results.end());
    const StandardFloatMode mode;
    program_.run(context, arguments, arena);
  }

 private:
  Signature signature_;
  ProgramStats stats_;
  std::vector<codegen::MachineCode> code_;
  runtime::Program program_;
  int64_t working_bytes_;
};

}  // namespace

std::shared_ptr<const Executable> Executable::compile(std::string_view stablehlo,
                                                      const sharding::Options& sharding) {
  const StandardFloatMode mode;
  return std::make_shared<NativeExecutable>(run_pipeline(stablehlo, host_target(), sharding));
}

std::shared_ptr<const Executable> Executable::deserialize(std::string_view bytes) {
  return std::make_shared<NativeExecutable>(load_archive(bytes));
}

}  // namespace pronghorn
