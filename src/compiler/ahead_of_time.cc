#include "compiler/ahead_of_time.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/float_mode.h"
#include "codegen/standalone_object.h"
#include "compiler/pipeline.h"
#include "runtime/builtins.h"
#include "standalone/image.h"

namespace pronghorn {
namespace {

using runtime::CallTable;
using standalone::Manifest;

// Code reaches data within 2 GB (4 on AArch64), and the program that it is linked into needs some.
constexpr size_t kMaxConstantBytes = size_t{3} << 29;

std::string_view needs_of(std::string_view target) {
  if (target.find("python") != std::string::npos) return "a Python callback";
  if (target.starts_with("lapack_")) return "jaxlib's LAPACK";
  return target.starts_with("pronghorn_") ? "a host to exchange data with" : "an outside handler";
}

void refuse_outside_calls(const CallTable& table) {
  for (const CallTable::Site& site : table.sites) {
    const auto* routine = std::get_if<CallTable::RoutineCall>(&site.callee);
    const auto* call = routine ? std::get_if<runtime::ForeignSpec>(&routine->spec) : nullptr;
    if (call == nullptr || runtime::is_self_contained(call->target)) continue;
    fail(Code::kUnimplemented,
         "the custom call '{}' at {} needs {}, so it cannot be compiled ahead of time",
         call->target, call->location, needs_of(call->target));
  }
}

void require_plain(const Signature::Array& array) {
  if (!std::ranges::is_sorted(array.minor_to_major, std::greater()) || !array.tiles.empty()) {
    fail(Code::kUnimplemented, "a {} that is not row-major needs a PJRT client, such as JAX",
         to_string(array.type));
  }
  if (!array.dynamic_axes.empty()) {
    fail(Code::kUnimplemented, "a {} that has dynamic axes needs a PJRT client, such as JAX",
         to_string(array.type));
  }
}

Manifest::Array describe(const Signature::Array& array) {
  return {array.type.bytes(), byte_width(real_dtype(array.type.dtype))};
}

// They go into the object as they are, so that running needs no second copy of them.
std::vector<Bytes> take_constants(Manifest& manifest) {
  std::vector<Bytes> constants;
  size_t total = 0;
  for (CallTable::Procedure& procedure : manifest.table.procedures) {
    for (Bytes& constant : procedure.constants) {
      total += manifest.constant_bytes.emplace_back(constant.size());
      constants.push_back(std::exchange(constant, {}));
    }
  }
  require(total <= kMaxConstantBytes,
          "the program has {} MiB of constants, and the limit is {}; pass some as arguments",
          total >> 20, kMaxConstantBytes >> 20);
  return constants;
}

}  // namespace

void require_plain_arrays(const Signature& signature) {
  if (signature.devices.total() > 1) {
    fail(Code::kUnimplemented, "a program for {} devices needs a PJRT client, such as JAX",
         signature.devices.total());
  }
  std::ranges::for_each(signature.parameters, require_plain);
  std::ranges::for_each(signature.results, require_plain);
}

StandaloneProgram compile_ahead_of_time(std::string_view stablehlo, std::string_view name,
                                        const Target& target) {
  const StandardFloatMode mode;
  auto [module, lowered] = lower_program(stablehlo, target);
  require_plain_arrays(module.signature);
  refuse_outside_calls(lowered.table);

  Manifest manifest{.isa = target.isa, .table = std::move(lowered.table)};
  for (const Signature::Parameter& parameter : module.signature.parameters) {
    manifest.inputs.push_back(describe(parameter));
  }
  for (const Signature::Result& result : module.signature.results) {
    manifest.outputs.emplace_back(describe(result)).overwritten_input = result.aliased_parameter;
  }
  // What is shipped does not name the folders that it was made in.
  for (auto& [line, scope] : manifest.table.sources->locations) line.erase(0, line.rfind('/') + 1);
  const std::vector<Bytes> constants = take_constants(manifest);
  return {std::move(module.signature), manifest.table.procedures.back().arena_bytes,
          codegen::compile_standalone(name, lowered.functions, manifest.save(), constants, target)};
}

}  // namespace pronghorn
