// Sharding annotations and manual regions. With one partition they change nothing.

#include "stablehlo/import/devices.h"

#include <array>
#include <charconv>
#include <utility>

#include "stablehlo/import/rules.h"
#include "stablehlo/import/shardings.h"

namespace pronghorn::stablehlo {
namespace {

using graph::AxisSet;
using graph::ShardingRequest;
using Kind = graph::ShardingNote::Kind;

bool takes_annotations(const Instruction& op) {
  const ShardingReader& shardings = op.importer().shardings();
  return shardings.is_partitioned() && !shardings.is_all_manual();
}

// Scalars go bare, so that loop counters and combiners stay recognisable.
Tensor constrain(Tensor x, ShardingRequest request) {
  if (x.rank() == 0 && request.sharding.unreduced == 0) return x;
  return annotate(x, {Kind::kConstraint, std::move(request)});
}

// The part of a request that a manual region takes for itself.
ShardingRequest manual_part(const ShardingRequest& request, AxisSet manual) {
  graph::Sharding part = request.sharding;
  part.unreduced &= manual;
  for (graph::MeshAxes& axes : part.axes) {
    while (!axes.empty() && (manual >> axes.back() & 1) == 0) axes.pop_back();
  }
  require((part.dividers() & ~manual) == 0, "manual axes must come before the others");
  return {std::move(part)};
}

Tensor enter(Tensor x, ShardingRequest request, AxisSet manual) {
  request.barred |= manual;
  return annotate(constrain(x, request), {Kind::kEnter, manual_part(request, manual)});
}

Tensor leave(Tensor x, ShardingRequest request, AxisSet manual) {
  request.barred |= manual;
  return constrain(annotate(x, {Kind::kLeave, manual_part(request, manual)}), request);
}

Tensors constrain_by(Instruction& op, std::string_view attribute) {
  if (!takes_annotations(op)) return op.operands();
  const auto& sharding = op.attributes().get<Dictionary>(attribute);
  return {
      constrain(op.operand(0), op.importer().shardings().request(sharding, op.operand(0).rank()))};
}

Tensors lower_constraint(Instruction& op) { return constrain_by(op, "sharding"); }

// Shardy's collectives are changes of sharding that say how they are done.
Tensors lower_resharding(Instruction& op) { return constrain_by(op, "out_sharding"); }

Tensors lower_group(Instruction& op) {
  if (takes_annotations(op)) {
    annotate(op.operand(0), {.kind = Kind::kGroup, .group = op.attributes().integer("group_id")});
  }
  return {};
}

Tensors lower_body(Instruction& op) { return op.inline_region(0, op.operands()); }

Tensors lower_manual_computation(Instruction& op) {
  ShardingReader& shardings = op.importer().shardings();
  if (!shardings.is_partitioned()) return lower_body(op);
  const auto& names = op.attributes().get<Attribute::List>("manual_axes");
  const auto& inputs = op.attributes().get<Attribute::List>("in_shardings");
  const auto& outputs = op.attributes().get<Attribute::List>("out_shardings");
  AxisSet manual = 0;
  for (const Attribute::List* each : {&inputs, &outputs}) {
    for (const Attribute* sharding : *each) {
      manual |= shardings.axes_named(sharding->as<Dictionary>("sharding"), names);
    }
  }
  const auto cross = [&](auto step, Tensors arrays, const Attribute::List& each) {
    require(each.size() == arrays.size(), "it needs one sharding for each array");
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto& sharding = each[i]->as<Dictionary>("sharding");
      arrays[i] = step(arrays[i], shardings.request(sharding, arrays[i].rank()), manual);
    }
    return arrays;
  };

  const Tensors pieces = cross(enter, op.operands(), inputs);
  const AxisSet outer = std::exchange(shardings.manual_axes, shardings.manual_axes | manual);
  // Its arguments are declared with builtin types, which say nothing to us.
  require(op.syntax().regions.size() == 1, "it needs one region");
  Scope scope;
  const Tensors parameters = parameters_like(scope.builder(), pieces);
  const Region body =
      scope.finish(op.importer().inline_block(scope, op.syntax().regions[0], parameters));
  const graph::Manual call = {body, std::exchange(shardings.manual_axes, outer)};
  return cross(leave, add_tuple(op.builder(), call, pieces, *body), outputs);
}

// From a configuration such as "unspecified_dims=[0,2]".
uint64_t read_open_axes(const Dictionary& attributes) {
  const auto* config = attributes.get_if<std::string_view>("backend_config");
  if (config == nullptr) return 0;
  uint64_t open = 0;
  for (size_t at = config->find('['); at != std::string_view::npos;
       at = config->find(',', at + 1)) {
    unsigned axis = 64;
    std::from_chars(config->data() + at + 1, config->data() + config->size(), axis);
    if (axis < 64) open |= uint64_t{1} << axis;
  }
  return open;
}

constexpr auto kRules = std::to_array<Rule>({
    {"builtin.unrealized_conversion_cast", pass_through},
    {"sdy.all_gather", lower_resharding},
    {"sdy.all_reduce", lower_resharding},
    {"sdy.all_slice", lower_resharding},
    {"sdy.all_to_all", lower_resharding},
    {"sdy.collective_permute", lower_resharding},
    {"sdy.manual_computation", lower_manual_computation},
    {"sdy.named_computation", lower_body},
    {"sdy.propagation_barrier", pass_through},
    {"sdy.reduce_scatter", lower_resharding},
    {"sdy.replicated_to_unreduced", lower_resharding},
    {"sdy.reshard", lower_constraint},
    {"sdy.sharded_to_unreduced", lower_resharding},
    {"sdy.sharding_constraint", lower_constraint},
    {"sdy.sharding_group", lower_group},
});

}  // namespace

Tensors lower_hlo_constraint(Instruction& op) {
  if (!takes_annotations(op)) return op.operands();
  const Tensor x = op.operand(0);
  std::optional<ShardingRequest> request =
      op.importer().shardings().find_request(op.attributes(), x.rank());
  if (!request) return op.operands();
  request->open = read_open_axes(op.attributes());
  return {constrain(x, *std::move(request))};
}

// Between these two, every axis counts as manual: devices along the others repeat the work.
Tensors lower_full_to_shard(Instruction& op) {
  const Tensor x = op.operand(0);
  const auto* before = op.builder().node(x).get_if<graph::Annotation>();
  if (before == nullptr || before->note->kind != Kind::kConstraint) return {x};
  return {enter(x, {before->note->request.sharding}, ~AxisSet{0})};
}

Tensors lower_shard_to_full(Instruction& op) {
  if (!takes_annotations(op)) return op.operands();
  const Tensor x = op.operand(0);
  const std::optional<ShardingRequest> request =
      op.importer().shardings().find_request(op.attributes(), x.rank());
  if (request) return {leave(x, *request, ~AxisSet{0})};
  if (x.type() == op.result_type()) return {x};
  fail(Code::kUnimplemented, "nested manual regions need jax_use_shardy_partitioner");
}

Rules device_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
