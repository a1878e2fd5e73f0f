// Operations that exchange arrays with the host while the program runs.

#include "stablehlo/import/host.h"

#include <array>

#include "runtime/builtins.h"
#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

std::string host_channel(const Instruction& op) {
  if (!op.attributes().flag("is_host_transfer")) {
    fail(Code::kUnimplemented, "only transfers to and from the host are supported");
  }
  return std::to_string(op.attributes().integer("channel_id"));
}

Tensor new_token(const Instruction& op) { return zeros(op.builder(), Type::token().array); }

// The operands are (arrays..., token).
Tensors give(Instruction& op, std::string_view target, std::string configuration) {
  require(!op.operands().empty(), "it needs a token");
  call_builtin(op, target, std::move(configuration),
               op.operands_from(0).first(op.operands().size() - 1));
  return {new_token(op)};
}

// The results are (arrays..., token).
Tensors take(Instruction& op, std::string_view target, std::string configuration) {
  std::vector<ArrayType> types = op.result_types();
  require(!types.empty(), "it must give a token");
  types.pop_back();
  op.importer().note_waiting();
  return joined(call_builtin(op, target, std::move(configuration), {}, types), {{new_token(op)}});
}

Tensors lower_send(Instruction& op) { return give(op, runtime::kSendTarget, host_channel(op)); }
Tensors lower_recv(Instruction& op) { return take(op, runtime::kReceiveTarget, host_channel(op)); }
Tensors lower_outfeed(Instruction& op) { return give(op, runtime::kOutfeedTarget, ""); }
Tensors lower_infeed(Instruction& op) { return take(op, runtime::kInfeedTarget, ""); }

Tensors lower_print(Instruction& op) {
  return call_builtin(op, runtime::kPrintTarget, "", op.operands());
}

constexpr auto kRules = std::to_array<Rule>({
    {"interpreter.print", lower_print},
    {"stablehlo.infeed", lower_infeed},
    {"stablehlo.outfeed", lower_outfeed},
    {"stablehlo.recv", lower_recv},
    {"stablehlo.send", lower_send},
});

}  // namespace

Tensors call_builtin(const Instruction& op, std::string_view target, std::string configuration,
                     std::span<const Tensor> operands, const std::vector<ArrayType>& results) {
  runtime::ForeignSpec spec = {.target = std::string(target),
                               .opaque = std::move(configuration),
                               .location = op.importer().location()};
  for (Tensor x : operands) spec.operands.push_back({x.type()});
  for (const ArrayType& type : results) spec.results.push_back({type});
  const graph::Library call = {
      .spec = std::make_shared<const runtime::RoutineSpec>(std::move(spec)), .has_effects = true};
  return add_tuple(op.builder(), call, operands, results);
}

Rules host_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
