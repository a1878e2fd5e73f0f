#include "sharding/embedder.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "base/error.h"
#include "graph/rewriter.h"
#include "runtime/ffi/registry.h"
#include "stablehlo/hlo_sharding.h"
#include "stablehlo/reader.h"
#include "transform/inline.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;
using runtime::ForeignSpec;
using Answers = std::vector<std::string>;
using Hook = void (*)(const char*, void (*)(void*, const char*, size_t), void*);

// Another program's locations mean nothing in this one.
class Relocator : public Rewriter {
 public:
  explicit Relocator(Location location) : location_(location) {}

 private:
  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    builder.set_location(location_);
    return clone(builder, source, value, std::move(op), std::move(operands));
  }

  Location location_;
};

std::vector<ArrayType> types_of(const ForeignSpec& spec) {
  std::vector<ArrayType> types;
  for (const auto* arguments : {&spec.operands, &spec.results}) {
    for (const ForeignSpec::Argument& argument : *arguments) types.push_back(argument.type);
  }
  return types;
}

Answers ask(const ForeignSpec& spec, std::span<const Sharding> shardings) {
  const auto hook =
      reinterpret_cast<Hook>(runtime::ffi::find_untyped_target("pronghorn.partition"));
  if (hook == nullptr) fail(Code::kUnimplemented, "only JAX can divide this call");
  std::string question = spec.target + "\n";
  for (const char byte : spec.opaque) question += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  question += fmt::format("\n{}", spec.operands.size());
  const std::vector<ArrayType> types = types_of(spec);
  for (size_t i = 0; i < types.size(); ++i) {
    question += fmt::format("\n{} {}", to_string(types[i]),
                            stablehlo::hlo_sharding_text(shardings[i].division()));
  }
  Answers answers;
  hook(
      question.c_str(),
      [](void* state, const char* text, size_t size) {
        static_cast<Answers*>(state)->emplace_back(text, size);
      },
      &answers);
  require(!answers.empty(), "JAX did not answer");
  if (!answers[0].empty()) fail(Code::kInternal, "{}", answers[0]);
  return answers;
}

}  // namespace

bool is_for_embedder(const Op& op) {
  const auto* call = std::get_if<Library>(&op);
  const auto* spec = call != nullptr ? std::get_if<ForeignSpec>(call->spec.get()) : nullptr;
  return spec != nullptr &&
         (spec->target == "CustomSPMDPartitioning" || spec->target == "InspectSharding");
}

void tell_embedder(const Library& call) {
  const auto& spec = std::get<ForeignSpec>(*call.spec);
  require(spec.operands == spec.results &&
              ask(spec, std::vector<Sharding>(2 * spec.operands.size())).size() == 1,
          "{} at {} has no devices to be divided between", spec.target, spec.location);
}

EmbeddersAnswer ask_embedder(const Library& call, std::span<const Sharding> shardings,
                             Location location, DeviceCounts devices, Meshes& meshes) {
  const auto& spec = std::get<ForeignSpec>(*call.spec);
  try {
    const Answers answers = ask(spec, shardings);
    if (answers.size() == 1) {
      require(spec.operands == spec.results, "its results must be its operands");
      return {};
    }
    const std::vector<ArrayType> types = types_of(spec);
    require(answers.size() == 2 + types.size(), "it needs a sharding for each array");
    const Module module = stablehlo::read_module(answers[1], devices);
    EmbeddersAnswer answer = {Relocator(location).run(transform::inline_calls(module.main))};
    const Function& function = *answer.function;
    Values arrays = function.parameters;
    arrays.insert(arrays.end(), function.results.begin(), function.results.end());
    require(function.parameters.size() == spec.operands.size() && arrays.size() == types.size(),
            "its function has the wrong number of arrays");
    for (size_t i = 0; i < types.size(); ++i) {
      const Division division =
          stablehlo::HloSharding::parse(answers[2 + i], types[i].rank(), devices.partitions)
              .division;
      const Sharding& sharding = answer.shardings.emplace_back(meshes.sharding_of(division));
      require(sharding.fitted_to(types[i].shape) == sharding &&
                  sharding.piece_of(types[i]) == function.type(arrays[i]),
              "its sharding does not divide {} evenly", to_string(types[i]));
    }
    return answer;
  } catch (const Error& error) {
    fail(error.code(), "{} at {}: {}", spec.target, spec.location, error.what());
  }
}

}  // namespace pronghorn::sharding
