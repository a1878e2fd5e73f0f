#include "sharding/partitioner.h"

#include <algorithm>
#include <utility>

#include "base/hash_map.h"
#include "graph/rewriter.h"
#include "sharding/embedder.h"
#include "sharding/local_op.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;

struct PartitionedCallee {
  Shardings parameters;
  Shardings results;
  Region region;
};

// What the regions of one program share.
struct Shared {
  const Plan& plan;
  DeviceCounts devices;
  Meshes& meshes;
  HashMap<const FunctionPlan*, std::vector<PartitionedCallee>> callees;
};

// `planned`, and unreduced as `model` is where the two can be combined.
Sharding unreduced_like(Sharding planned, const Sharding& model) {
  planned.unreduced = 0;
  if (model.unreduced == 0 || (planned.dividers() != 0 && planned.mesh != model.mesh)) {
    return planned;
  }
  planned.mesh = model.mesh;
  planned.unreduced = model.unreduced & ~planned.dividers();
  return planned;
}

std::vector<ArrayType> types_of_results(const Function& function) {
  std::vector<ArrayType> types;
  types.reserve(function.results.size());
  for (Value result : function.results) types.push_back(function.type(result));
  return types;
}

// Builds one function's work on pieces. An array may come to exist in several shardings.
class Partitioner {
 public:
  Partitioner(Shared& shared, Builder& builder, const Function& function, const FunctionPlan& plan)
      : shared_(shared),
        builder_(builder),
        resharder_(builder, shared.devices),
        function_(function),
        plan_(plan),
        homes_(function.size()),
        versions_(function.size()) {}

  // The region on pieces. Where `keeps_terms`, a result that the program declares unreduced stays
  // so, and `results` says that afterwards.
  static Region build(Shared& shared, const Function& function, const FunctionPlan& plan,
                      std::span<const Sharding> parameters, std::span<Sharding> results,
                      bool keeps_terms = false) {
    Builder builder;
    Shards arguments;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const ArrayType type = parameters[i].piece_of(function.type(function.parameters[i]));
      arguments.push_back({{&builder, builder.parameter(type)}, parameters[i]});
    }
    const Values pieces =
        Partitioner(shared, builder, function, plan).run(arguments, results, keeps_terms);
    return std::move(builder).finish(pieces);
  }

 private:
  Values run(const Shards& arguments, std::span<Sharding> results, bool keeps_terms) {
    const Location outer = builder_.location();
    for (Value value = 0; value < function_.size(); ++value) {
      const Node& node = function_[value];
      builder_.set_location(node.location != 0 ? node.location : outer);
      if (const auto* parameter = node.get_if<Parameter>()) {
        define(value, arguments[parameter->index], arguments[parameter->index].sharding);
      } else if (is_made_on_demand(value)) {
        homes_[value] = planned(value);
        if (node.is<View>()) {
          homes_[value] = unreduced_like(planned(value), homes_[node.operands[0]]);
        }
      } else if (!node.is<Result>()) {
        std::visit([&](const auto& op) { add(value, op); }, node.op);
      }
    }
    Values pieces;
    for (size_t i = 0; i < results.size(); ++i) {
      const Value result = function_.results[i];
      if (keeps_terms) results[i] = unreduced_like(results[i], homes_[result]);
      pieces.push_back(piece(result, results[i]));
    }
    builder_.set_location(outer);
    return pieces;
  }

  Sharding planned(Value value) const {
    return shared_.plan.sharding(plan_.cells[value], function_.type(value).shape);
  }

  Shardings planned_results(Value value) const {
    if (!is_tuple(function_[value].op)) return {planned(value)};
    Shardings results;
    for (uint32_t i = 0; i < function_[value].result_count; ++i) {
      results.push_back(planned(result_of(value, i)));
    }
    return results;
  }

  // Sending a broadcast would cost more than sending its source.
  bool is_made_on_demand(Value value) const {
    return plan_.is_generated[value] || is_broadcast(function_, value);
  }

  // `home` is how users should take the array to be divided.
  void define(Value value, Shard shard, const Sharding& home) {
    homes_[value] = home;
    versions_[value].push_back(std::move(shard));
  }

  void define_results(Value tuple, const Values& pieces, std::span<const Sharding> shardings) {
    for (size_t i = 0; i < pieces.size(); ++i) {
      define(result_of(tuple, static_cast<int64_t>(i)), {{&builder_, pieces[i]}, shardings[i]},
             shardings[i]);
    }
  }

  Tensor piece(Value value, const Sharding& wanted) {
    auto& versions = versions_[value];
    const auto same = std::ranges::find(versions, wanted, &Shard::sharding);
    if (same != versions.end()) return same->piece;
    const Tensor made = function_.type(value).size() == 0
                            ? zeros(builder_, wanted.piece_of(function_.type(value)))
                            : resharder_.reshard(best_source(value, wanted), wanted);
    versions.push_back({made, wanted});
    return made;
  }

  Shard best_source(Value value, const Sharding& wanted) {
    if (is_made_on_demand(value)) return compute(value, {wanted}).shards[0];
    for (const Shard& version : versions_[value]) {
      if (Resharder::is_local(version.sharding, wanted)) return version;
    }
    // Terms are summed once, for all their users.
    const Sharding& home = homes_[value];
    const AxisSet pending =
        versions_[value][0].sharding.unreduced & ~home.unreduced & ~wanted.unreduced;
    if (pending != 0 && wanted != home) return {piece(value, home), home};
    return versions_[value][0];
  }

  struct Computed {
    AxisSet carried;  // along which the results are declared unreduced
    Shards shards;
  };

  Computed compute(Value value, const Shardings& wanted) {
    const Values& operands = function_[value].operands;
    Shardings current;
    for (Value operand : operands) current.push_back(homes_[operand]);
    const LocalOp op(function_, value, current, wanted);
    Values pieces;
    for (int i = 0; i < std::ssize(operands); ++i) {
      pieces.push_back(piece(operands[i], op.operand(i)));
    }
    return {op.carried(), op.build(builder_, resharder_, std::move(pieces))};
  }

  void add_plain(Value value) {
    const Shardings wanted = planned_results(value);
    const auto [carried, shards] = compute(value, wanted);
    const Value first = first_result(function_, value);
    for (size_t i = 0; i < shards.size(); ++i) {
      define(first + i, shards[i],
             unreduced_like(wanted[i], {shards[i].sharding.mesh, {}, carried}));
      // Exchanges keep their order, so a sum that waited for its user would keep its inputs alive.
      // It is dropped again if the user wants the terms.
      if (shards[i].sharding.unreduced != carried) piece(first + i, homes_[first + i]);
    }
  }

  void add(Value value, const auto& /*op*/) { add_plain(value); }

  void add(Value value, const Annotation& op) {
    const Value operand = function_[value].operands[0];
    const Sharding& manual = op.note->request.sharding;
    Sharding sharding = planned(value);
    switch (op.note->kind) {
      case ShardingNote::Kind::kGroup: return;
      case ShardingNote::Kind::kConstraint:
        return define(value, {piece(operand, sharding), sharding}, sharding);
      case ShardingNote::Kind::kEnter:
        sharding = within(manual, unreduced_like(sharding, homes_[operand]), operand);
        return define(value, {piece(operand, around(manual, sharding)), sharding}, sharding);
      case ShardingNote::Kind::kLeave:
        sharding = within(manual, homes_[operand], value);
        return define(value, {piece(operand, sharding), around(manual, sharding)},
                      around(manual, sharding));
    }
  }

  // `inner` without what a manual region has taken. `outer` is the array as seen from outside it.
  Sharding within(const Sharding& manual, Sharding inner, Value outer) const {
    const AxisSet taken = manual.dividers() | manual.unreduced;
    if (taken != 0 && (inner.mesh != manual.mesh || (inner.dividers() & taken) != 0)) {
      return Sharding::whole(function_.type(outer).rank());
    }
    inner.unreduced &= ~taken;
    return inner;
  }

  static Sharding around(const Sharding& manual, const Sharding& inner) {
    if (manual.is_whole()) return inner;
    Sharding outer = manual;
    outer.unreduced |= inner.unreduced;
    for (size_t axis = 0; axis < inner.axes.size(); ++axis) {
      outer.axes[axis].insert(outer.axes[axis].end(), inner.axes[axis].begin(),
                              inner.axes[axis].end());
    }
    return outer;
  }

  // How a region takes the operands from `first` on, and their pieces.
  std::pair<Shardings, Values> pass_to(const Function& region, const FunctionPlan& plan,
                                       Value value, size_t first = 0) {
    Shardings shardings;
    Values pieces;
    for (Value parameter : region.parameters) {
      const Value operand = function_[value].operands[first + pieces.size()];
      const Sharding wanted =
          shared_.plan.sharding(plan.cells[parameter], region.type(parameter).shape);
      shardings.push_back(unreduced_like(wanted, homes_[operand]));
      pieces.push_back(piece(operand, shardings.back()));
    }
    return {shardings, pieces};
  }

  void add(Value value, const While& op) {
    const auto& plans = plan_.regions.at(value);
    const auto [parameters, pieces] = pass_to(*op.body, *plans[1], value);
    Shardings carried(parameters.begin(), parameters.begin() + function_[value].result_count);
    Shardings scalar = {Sharding::whole(0)};
    const While loop = {build(shared_, *op.condition, *plans[0], parameters, scalar),
                        build(shared_, *op.body, *plans[1], parameters, carried), op.trips};
    define_results(value, builder_.add_tuple(loop, pieces, types_of_results(*loop.body)), carried);
  }

  void add(Value value, const Case& op) {
    const auto& plans = plan_.regions.at(value);
    auto [parameters, pieces] = pass_to(*op.branches[0], *plans[0], value, 1);
    pieces.insert(pieces.begin(), piece(function_[value].operands[0], Sharding::whole(0)));
    Shardings results = planned_results(value);
    Case choice;
    for (size_t i = 0; i < op.branches.size(); ++i) {
      choice.branches.push_back(
          build(shared_, *op.branches[i], *plans[i], parameters, results, i == 0));
    }
    define_results(value, builder_.add_tuple(choice, pieces, types_of_results(*choice.branches[0])),
                   results);
  }

  void add(Value value, const Call& op) {
    const FunctionPlan& plan = *plan_.regions.at(value)[0];
    const auto [parameters, pieces] = pass_to(*op.callee, plan, value);
    const PartitionedCallee callee = partition_callee(*op.callee, plan, parameters);
    define_results(
        value, builder_.add_tuple(Call{callee.region}, pieces, types_of_results(*callee.region)),
        callee.results);
  }

  PartitionedCallee partition_callee(const Function& function, const FunctionPlan& plan,
                                     const Shardings& parameters) {
    for (const PartitionedCallee& known : shared_.callees[&plan]) {
      if (known.parameters == parameters) return known;
    }
    PartitionedCallee callee = {parameters};
    for (Value result : function.results) {
      callee.results.push_back(
          shared_.plan.sharding(plan.cells[result], function.type(result).shape));
    }
    callee.region = build(shared_, function, plan, parameters, callee.results, true);
    return shared_.callees[&plan].emplace_back(std::move(callee));
  }

  void add(Value value, const Manual& op) {
    const auto& plans = plan_.regions.at(value);
    if (plans.empty()) {
      return define_whole(value, builder_.inline_call(*op.body, whole_operands(value)));
    }
    const auto [parameters, pieces] = pass_to(*op.body, *plans[0], value);
    Shards arguments;
    for (size_t i = 0; i < pieces.size(); ++i) {
      arguments.push_back({{&builder_, pieces[i]}, parameters[i]});
    }
    Shardings results = planned_results(value);
    define_results(
        value, Partitioner(shared_, builder_, *op.body, *plans[0]).run(arguments, results, true),
        results);
  }

  Values whole_operands(Value value) {
    Values pieces;
    for (Value operand : function_[value].operands) {
      pieces.push_back(piece(operand, Sharding::whole(function_.type(operand).rank())));
    }
    return pieces;
  }

  void define_whole(Value tuple, const Values& arrays) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      const Value result = result_of(tuple, static_cast<int64_t>(i));
      define(result, {{&builder_, arrays[i]}, Sharding::whole(builder_.rank(arrays[i]))},
             planned(result));
    }
  }

  void add(Value value, const Library& op) {
    if (is_for_embedder(function_[value].op)) return call_as_embedder_says(value, op);
    if (op.sharding && op.sharding->only_partition) {
      return call_on(*op.sharding->only_partition, value);
    }
    if (op.sharding && op.sharding->takes_pieces) return call_on_each_piece(value, op);
    add_plain(value);
  }

  void call_as_embedder_says(Value value, const Library& op) {
    const Values& operands = function_[value].operands;
    Shardings found;
    for (Value operand : operands) found.push_back(homes_[operand]);
    for (const Sharding& result : planned_results(value)) found.push_back(result);
    const EmbeddersAnswer answer =
        ask_embedder(op, found, builder_.location(), shared_.devices, shared_.meshes);
    const std::span<const Sharding> shardings =
        answer.function ? std::span<const Sharding>(answer.shardings) : found;
    Values pieces;
    for (Value operand : operands) pieces.push_back(piece(operand, shardings[pieces.size()]));
    if (!answer.function) return define_results(value, pieces, shardings);
    define_results(value, builder_.inline_call(*answer.function, pieces),
                   shardings.subspan(operands.size()));
  }

  void call_on(int64_t partition, Value value) {
    Values operands = whole_operands(value);
    const std::vector<ArrayType> types = result_types(function_, value);
    Case choice;
    for (const bool makes_the_call : {false, true}) {
      Builder branch;
      Values arguments;
      for (Value operand : operands) arguments.push_back(branch.parameter(builder_.type(operand)));
      branch.set_location(builder_.location());
      Values results;
      for (const ArrayType& type : types) results.push_back(zeros(branch, type));
      if (makes_the_call) results = clone(branch, function_, value, function_[value].op, arguments);
      choice.branches.push_back(std::move(branch).finish(results));
    }
    Dims is_chosen(shared_.devices.partitions, 0);
    is_chosen[partition] = 1;
    operands.insert(operands.begin(), resharder_.by_partition(is_chosen, DType::kS32));
    Values results = builder_.add_tuple(choice, operands, types);
    for (Value& result : results) {
      result = resharder_.fetch({&builder_, result}, Dims(shared_.devices.partitions, partition));
    }
    define_whole(value, results);
  }

  void call_on_each_piece(Value value, const Library& op) {
    Values pieces;
    std::vector<ArrayType> types;
    for (Value operand : function_[value].operands) {
      pieces.push_back(piece(operand, homes_[operand]));
      types.push_back(builder_.type(pieces.back()));
    }
    const std::vector<ArrayType> results = result_types(function_, value);
    types.insert(types.end(), results.begin(), results.end());
    define_whole(value, builder_.add_tuple(on_pieces(op, types), pieces, results));
  }

  Shared& shared_;
  Builder& builder_;
  Resharder resharder_;
  const Function& function_;
  const FunctionPlan& plan_;
  std::vector<Sharding> homes_;
  std::vector<absl::InlinedVector<Shard, 1>> versions_;
};

}  // namespace

Region partition(const Function& main, const Plan& plan, DeviceCounts devices, Meshes& meshes) {
  Shared shared = {plan, devices, meshes};
  std::vector<Sharding> results = plan.results();
  return Partitioner::build(shared, main, plan.main(), plan.parameters(), results);
}

}  // namespace pronghorn::sharding
