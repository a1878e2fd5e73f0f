#include "schedule/scheduler.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash_map.h"
#include "graph/rewriter.h"
#include "schedule/block_writer.h"
#include "schedule/contraction.h"
#include "schedule/storage.h"
#include "schedule/stored_values.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;

// How a procedure's caller has laid out one argument.
struct Argument {
  Dims strides;
  int64_t overwritten_parameter = -1;  // of a result that starts out holding it
};

// What the regions of one module share.
struct Shared {
  const Target& target;
  Options options;
  Layouts layouts;
  HashMap<const Function*, std::shared_ptr<const Procedure>> callees;
};

std::shared_ptr<const Procedure> schedule_procedure(Shared& shared, const Function& function,
                                                    std::span<const Argument> arguments);

std::vector<Argument> row_major_arguments(const Function& function) {
  std::vector<Argument> arguments;
  for (const Values* values : {&function.parameters, &function.results}) {
    for (Value value : *values) arguments.push_back({dense_strides(function.type(value).shape)});
  }
  return arguments;
}

std::vector<Reuse> find_reuses(const Function& function, std::span<const Binding> parameters,
                               std::span<const Placement> destinations) {
  HashMap<BufferId, Value> holders;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_owned) holders[parameters[i].placement.buffer] = function.parameters[i];
  }
  std::vector<Reuse> reuses;
  for (size_t i = 0; i < destinations.size(); ++i) {
    const auto holder = holders.find(destinations[i].buffer);
    if (holder != holders.end()) reuses.push_back({function.results[i], holder->second});
  }
  return reuses;
}

// Turns one region into steps that leave its results in `destinations`.
class RegionScheduler {
 public:
  RegionScheduler(Shared& shared, Procedure& procedure, const Function& function,
                  std::span<const Binding> parameters, std::span<const Placement> destinations)
      : shared_(shared),
        procedure_(procedure),
        function_(function),
        destinations_(destinations),
        stored_(choose_stored_values(function, &reasons_)),
        groups_(fuse(function, stored_, find_reuses(function, parameters, destinations),
                     shared.options.merges_nests)),
        storage_(function, stored_, groups_, parameters, destinations, procedure, shared.layouts,
                 shared.options.works_in_place),
        steps_(function, stored_, storage_, shared.layouts, shared.target, shared.options.repacks) {
  }

  Block run() && {
    for (const Group& group : groups_) {
      const size_t steps_before = steps_.block().size();
      if (group.writes.empty()) {
        std::visit([&](const auto& op) { add_op(group.op, op); }, function_[group.op].op);
      } else {
        steps_.add_writes(group);
      }
      if (steps_.block().size() > steps_before) note_source(group, steps_.block().back());
      storage_.advance();
    }
    steps_.move_results(destinations_);
    return std::move(steps_.block());
  }

 private:
  const ArrayType& type(Value value) const { return function_.type(value); }

  Address output(Value value) { return steps_.address(value, storage_.placement(value), true); }

  Block schedule_region(const Function& region, std::span<const Binding> parameters,
                        std::span<const Placement> destinations) {
    return RegionScheduler(shared_, procedure_, region, parameters, destinations).run();
  }

  void note_source(const Group& group, Step& step) const {
    const Value op = group.writes.empty() ? group.op : group.writes.back().node;
    step.location = function_[op].location;
    const auto note = [&](Value value) {
      if (!storage_.is_placed(value)) return;
      step.stored.push_back({type(value), function_[value].location, reasons_[value]});
    };
    for (const Write& write : group.writes)
      std::ranges::for_each(targets_of(function_, write), note);
    if (!group.writes.empty()) return;
    if (!is_tuple(function_[op].op)) note(op);
    for (uint32_t i = 0; i < function_[op].result_count; ++i) note(result_of(op, i));
  }

  void add_op(Value value, const Dot& /*op*/) {
    const Values& operands = function_[value].operands;
    const Placement lhs = steps_.locate(operands[0]);
    const Placement rhs = steps_.locate(operands[1]);
    storage_.allocate(value);
    const auto spec = describe_contraction(function_, value, lhs.strides, rhs.strides,
                                           storage_.placement(value).strides);
    steps_.block().push_back(
        {RunRoutine{{spec, {type(operands[0]), type(operands[1])}, {type(value)}}},
         {steps_.address(operands[0], lhs), steps_.address(operands[1], rhs), output(value)}});
  }

  void add_op(Value value, const Library& op) {
    const Node& node = function_[value];
    RunRoutine run{{*op.spec, {}, result_types(function_, value)}};
    std::vector<Address> arrays(node.operands.size());
    for (uint32_t i = 0; i < node.result_count; ++i) {
      const Value result = result_of(value, i);
      const int64_t aliased = op.aliased_operands[i];
      if (aliased < 0) {
        storage_.allocate(result, true);
      } else {
        steps_.start_row_major_from(result, node.operands[aliased]);
        arrays[aliased] = output(result);
      }
      arrays.push_back(output(result));
    }
    for (size_t i = 0; i < node.operands.size(); ++i) {
      run.call.operands.push_back(type(node.operands[i]));
      if (!arrays[i].is_written) arrays[i] = steps_.locate_row_major(node.operands[i]);
    }
    steps_.block().push_back({std::move(run), std::move(arrays)});
  }

  void add_op(Value value, const While& op) {
    const Node& node = function_[value];
    std::vector<Binding> parameters;
    std::vector<Placement> carried;
    for (uint32_t i = 0; i < node.operands.size(); ++i) {
      if (i < node.result_count) {
        steps_.start_from(result_of(value, i), node.operands[i]);
        carried.push_back(storage_.placement(result_of(value, i)));
      }
      parameters.push_back({i < node.result_count
                                ? carried.back()
                                : steps_.locate_for_many_reads(node.operands[i])});
    }
    const Placement goes_on = storage_.temporary({DType::kBool, {}}, {});
    Repeat repeat{schedule_region(*op.condition, parameters, {&goes_on, 1}), {}, op.trips};
    for (uint32_t i = 0; i < node.result_count; ++i) parameters[i].is_owned = true;
    repeat.body = schedule_region(*op.body, parameters, carried);
    std::vector<Address> arrays = {{goes_on.buffer}};
    for (const Placement& placement : carried) arrays.push_back({placement.buffer});
    steps_.block().push_back({std::move(repeat), std::move(arrays)});
  }

  void add_op(Value value, const Case& op) {
    const Node& node = function_[value];
    std::vector<Binding> parameters;
    for (Value operand : std::span(node.operands).subspan(1)) {
      parameters.push_back({steps_.locate(operand), storage_.is_dying(operand)});
    }
    std::vector<Placement> results;
    std::vector<bool> taken(node.operands.size());
    for (uint32_t i = 0; i < node.result_count; ++i) {
      const int64_t operand = reusable_operand(node, i);
      if (operand > 0 && parameters[operand - 1].is_owned && !taken[operand]) {
        taken[operand] = true;
        storage_.place(result_of(value, i), parameters[operand - 1].placement);
      } else {
        storage_.allocate(result_of(value, i));
      }
      results.push_back(storage_.placement(result_of(value, i)));
    }
    const Address index = steps_.address(node.operands[0], steps_.locate(node.operands[0]));
    Choose choose;
    for (const Region& branch : op.branches) {
      choose.branches.push_back(schedule_region(*branch, parameters, results));
    }
    steps_.block().push_back({std::move(choose), {index}});
  }

  void add_op(Value value, const Call& op) {
    std::vector<Address> arrays;
    for (Value operand : function_[value].operands)
      arrays.push_back(steps_.locate_row_major(operand));
    for (uint32_t i = 0; i < function_[value].result_count; ++i) {
      storage_.allocate(result_of(value, i), true);
      arrays.push_back(output(result_of(value, i)));
    }
    if (!shared_.callees.contains(op.callee.get())) {
      auto callee = schedule_procedure(shared_, *op.callee, row_major_arguments(*op.callee));
      shared_.callees[op.callee.get()] = std::move(callee);
    }
    RunProcedure run{shared_.callees[op.callee.get()], 1, std::vector<int64_t>(arrays.size())};
    steps_.block().push_back({std::move(run), std::move(arrays)});
  }

  void add_op(Value value, const Tiled& op) {
    const Node& node = function_[value];
    RunProcedure run{nullptr, op.count};
    std::vector<Address> arrays;
    std::vector<Argument> arguments;
    const auto pass = [&](Value array, Placement placement, int64_t axis, bool is_written) {
      arrays.push_back(steps_.address(array, placement, is_written));
      const int64_t extent = axis == Tiled::kWhole ? 0 : type(array).shape[axis] / op.count;
      run.tile_steps.push_back(
          extent == 0 ? 0 : extent * placement.strides[axis] * byte_width(type(array).dtype));
      if (extent == 1) placement.strides[axis] = 0;
      arguments.push_back({placement.strides});
    };
    for (size_t i = 0; i < node.operands.size(); ++i) {
      pass(node.operands[i], steps_.locate(node.operands[i]), op.operand_axes[i], false);
    }
    for (uint32_t i = 0; i < node.result_count; ++i) {
      const Value result = result_of(value, i);
      int64_t overwritten = -1;
      for (int64_t j = 0; j < std::ssize(node.operands) && overwritten < 0; ++j) {
        if (op.operand_axes[j] == op.result_axes[i] && storage_.is_dying(node.operands[j]) &&
            storage_.allocate_over(result, node.operands[j])) {
          overwritten = j;
        }
      }
      if (overwritten < 0) storage_.allocate(result);
      pass(result, storage_.placement(result), op.result_axes[i], true);
      arguments.back().overwritten_parameter = overwritten;
    }
    run.procedure = schedule_procedure(shared_, *op.body, arguments);
    steps_.block().push_back({std::move(run), std::move(arrays)});
  }

  void add_op(Value /*value*/, const auto& /*op*/) { PRONGHORN_UNREACHABLE(); }

  Shared& shared_;
  Procedure& procedure_;
  const Function& function_;
  std::span<const Placement> destinations_;
  std::vector<std::string_view> reasons_;
  std::vector<bool> stored_;
  std::vector<Group> groups_;
  Storage storage_;
  BlockWriter steps_;
};

std::shared_ptr<const Procedure> schedule_procedure(Shared& shared, const Function& function,
                                                    std::span<const Argument> arguments) {
  auto procedure = std::make_shared<Procedure>();
  procedure->argument_count = std::ssize(arguments);
  std::vector<Binding> parameters;
  std::vector<Placement> destinations;
  for (BufferId i = 0; i < arguments.size(); ++i) {
    const size_t count = function.parameters.size();
    const ArrayType& type =
        function.type(i < count ? function.parameters[i] : function.results[i - count]);
    const auto& [strides, overwritten] = arguments[i];
    const int64_t bytes = strides == dense_strides(type.shape) ? type.bytes() : 0;
    procedure->buffers.push_back({Buffer::Kind::kArgument, bytes, i});
    if (i < count) {
      parameters.push_back({{i, 0, strides}});
    } else {
      destinations.push_back({i, 0, strides});
    }
    if (overwritten >= 0) parameters[overwritten] = {{i, 0, arguments[overwritten].strides}, true};
  }
  procedure->body = RegionScheduler(shared, *procedure, function, parameters, destinations).run();
  return procedure;
}

}  // namespace

std::shared_ptr<const Procedure> schedule(const Module& module, const Target& target,
                                          const Options& options) {
  Shared shared{target, options};
  std::vector<Argument> arguments = row_major_arguments(*module.main);
  for (size_t i = 0; i < module.signature.results.size(); ++i) {
    arguments[module.main->parameters.size() + i].overwritten_parameter =
        module.signature.results[i].aliased_parameter.value_or(-1);
  }
  return schedule_procedure(shared, *module.main, arguments);
}

}  // namespace pronghorn::schedule
