#include "schedule/scheduler.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash_map.h"
#include "graph/rewriter.h"
#include "loops/edges.h"
#include "loops/repack.h"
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
                 shared.options.works_in_place) {}

  Block run() && {
    for (const Group& group : groups_) {
      const size_t steps_before = block_.size();
      if (group.writes.empty()) {
        std::visit([&](const auto& op) { add_op(group.op, op); }, function_[group.op].op);
      } else if (!rename(group)) {
        add_nest(group);
      }
      if (block_.size() > steps_before) note_source(group, block_.back());
      storage_.advance();
    }
    move_results();
    return std::move(block_);
  }

 private:
  const ArrayType& type(Value value) const { return function_.type(value); }

  Address address(Value value, const Placement& placement, bool is_written = false) const {
    return {placement.buffer, placement.offset * byte_width(type(value).dtype), is_written};
  }
  Address output(Value value) { return address(value, storage_.placement(value), true); }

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

  // A copy's own array is not that of its value, but `destination`. Any outputs past the first
  // `whole_rows` are edges.
  void add_step(NestBuilder& builder, size_t whole_rows,
                std::optional<Address> destination = std::nullopt) {
    Step step;
    for (Value value : builder.arrays()) {
      step.arrays.push_back(storage_.is_placed(value) || stored_[value]
                                ? address(value, storage_.placement(value))
                                : Address{});
    }
    if (destination) step.arrays.back() = *destination;
    for (const loops::Nest::Output& written : builder.nest().outputs) {
      for (const auto& target : written.targets) step.arrays[target.array].is_written = true;
    }
    remove_unused(builder.nest());
    normalize_axes(builder.nest());
    std::optional<loops::Nest> edges;
    if (builder.nest().outputs.size() > whole_rows) edges = take_edges(builder.nest(), whole_rows);
    if (shared_.options.repacks) {
      for (loops::Repacking& copy : repack_loads(builder.nest(), shared_.target))
        add_repacking(std::move(copy), step.arrays);
    }
    step.action = RunNest{std::move(builder.nest()), std::move(edges)};
    block_.push_back(std::move(step));
  }

  // Appends the copy's results to the `arrays` of the nest that it serves.
  void add_repacking(loops::Repacking copy, std::vector<Address>& arrays) {
    Step step{.arrays = {{arrays[copy.source].buffer, arrays[copy.source].bytes}},
              .location = copy.nest.outputs[0].location};
    for (const auto& [dtype, size] : std::span(copy.nest.arrays).subspan(1)) {
      arrays.push_back({storage_.temporary({dtype, {size}}, {1}).buffer});
      step.arrays.push_back({arrays.back().buffer, 0, true});
    }
    normalize_axes(copy.nest);
    step.action = RunNest{std::move(copy.nest)};
    block_.push_back(std::move(step));
  }

  void copy(Value value, const Placement& to) {
    if (type(value).size() == 0 || is_arbitrary(function_, value)) return;
    const Domain domain(function_, {Write::Kind::kCompute, value, type(value).shape});
    const auto strides = [&](Value other) { return storage_.placement(other).strides; };
    NestBuilder builder(function_, stored_, domain, strides);
    builder.add_copy(value, to.strides);
    add_step(builder, 1, address(value, to, true));
  }

  Placement staged(Value value) {
    const Placement placement = storage_.temporary(type(value), dense_strides(type(value).shape));
    copy(value, placement);
    return placement;
  }

  // Where the value can be read, which for a view is inside its operand.
  Placement locate(Value value) {
    if (stored_[value]) return storage_.placement(value);
    const Node& node = function_[value];
    if (!is_index_map(node)) return staged(value);
    const std::optional<Placement> placement =
        place_through(function_, node, locate(node.operands[0]));
    return placement ? *placement : staged(value);
  }

  bool is_row_major(Value value, const Placement& placement) const {
    return placement.strides == dense_strides(type(value).shape);
  }

  Address locate_row_major(Value value) {
    const bool is_generated = !stored_[value] && !stored_[strip_index_maps(function_, value)];
    const Placement placement = is_generated ? staged(value) : locate(value);
    return address(value, is_row_major(value, placement) ? placement : staged(value));
  }

  // An array that came row-major is worth one copy into the layout that suits vectors.
  Placement locate_for_many_reads(Value value) {
    Placement placement = locate(value);
    const Dims preferred = shared_.layouts.strides(function_, value);
    if (!is_row_major(value, placement) || placement.strides == preferred ||
        function_[value].is<Dot>())
      return placement;
    placement = storage_.temporary(type(value), preferred);
    copy(value, placement);
    return placement;
  }

  // Gives `result` memory that holds the value of `operand`: the operand's own, if it dies here.
  void start_from(Value result, Value operand) {
    if (storage_.is_dying(operand)) return storage_.place(result, storage_.placement(operand));
    storage_.allocate(result);
    copy(operand, storage_.placement(result));
  }

  // A rearrangement of a dying value is the same memory under other strides.
  bool rename(const Group& group) {
    const Value value = group.writes[0].node;
    const Node& node = function_[value];
    if (group.writes.size() > 1 || !is_rearrangement(function_, node) ||
        !storage_.is_dying(node.operands[0])) {
      return false;
    }
    const auto placement = place_through(function_, node, storage_.placement(node.operands[0]));
    if (!placement || !(is_row_major(value, *placement) ||
                        placement->strides == shared_.layouts.strides(function_, value))) {
      return false;
    }
    storage_.place(value, *placement);
    return true;
  }

  void add_nest(const Group& group) {
    const auto strides = [&](Value value) { return storage_.placement(value).strides; };
    NestBuilder builder(function_, stored_, group.domain, strides);
    std::vector<std::pair<const Write*, bool>> added;
    for (const Write& write : group.writes) {
      if (storage_.is_done(write)) continue;
      const bool is_pointwise = write.is_pointwise();
      const bool keep = !is_pointwise || storage_.outlives_group(write.node);
      const Values targets = targets_of(function_, write);
      for (size_t i = 0; keep && i < targets.size(); ++i) {
        if (write.kind == Write::Kind::kScatter) {
          start_from(targets[i], function_[write.node].operands[i]);
        } else if (is_pointwise) {
          builder.nest().in_place |= storage_.allocate_pointwise(targets[i]);
        } else if (!storage_.is_placed(targets[i])) {
          storage_.allocate(targets[i]);
        }
      }
      builder.add(write, keep);
      added.emplace_back(&write, keep);
    }
    const size_t outputs = builder.nest().outputs.size();
    if (outputs == 0) return;
    const Margins margins = builder.margins();
    const int64_t length = group.domain.row_length();
    if (margins.widest() == 0 || margins.low + margins.high + 2 > length)
      return add_step(builder, outputs);

    // Again, for the middle of the rows and then for each other column.
    NestBuilder peeled(function_, stored_, group.domain, strides, margins);
    peeled.nest().in_place = builder.nest().in_place;
    for (int64_t i = -1; i < margins.low + margins.high; ++i) {
      if (i >= 0) peeled.move_to_column(i < margins.low ? i : length - 1 - (i - margins.low));
      for (const auto& [write, keep] : added) peeled.add(*write, keep);
    }
    add_step(peeled, outputs);
  }

  void add_op(Value value, const Dot& /*op*/) {
    const Values& operands = function_[value].operands;
    const Placement lhs = locate(operands[0]);
    const Placement rhs = locate(operands[1]);
    storage_.allocate(value);
    const auto spec = describe_contraction(function_, value, lhs.strides, rhs.strides,
                                           storage_.placement(value).strides);
    block_.push_back({RunRoutine{{spec, {type(operands[0]), type(operands[1])}, {type(value)}}},
                      {address(operands[0], lhs), address(operands[1], rhs), output(value)}});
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
        start_row_major_from(result, node.operands[aliased]);
        arrays[aliased] = output(result);
      }
      arrays.push_back(output(result));
    }
    for (size_t i = 0; i < node.operands.size(); ++i) {
      run.call.operands.push_back(type(node.operands[i]));
      if (!arrays[i].is_written) arrays[i] = locate_row_major(node.operands[i]);
    }
    block_.push_back({std::move(run), std::move(arrays)});
  }

  // As start_from(), for two types that need only agree in bytes.
  void start_row_major_from(Value result, Value operand) {
    if (storage_.is_dying(operand) && is_row_major(operand, storage_.placement(operand)) &&
        storage_.placement(operand).offset == 0) {
      return storage_.place(
          result, {storage_.placement(operand).buffer, 0, dense_strides(type(result).shape)});
    }
    storage_.allocate(result, true);
    copy(operand, {storage_.placement(result).buffer, 0, dense_strides(type(operand).shape)});
  }

  void add_op(Value value, const While& op) {
    const Node& node = function_[value];
    std::vector<Binding> parameters;
    std::vector<Placement> carried;
    for (uint32_t i = 0; i < node.operands.size(); ++i) {
      if (i < node.result_count) {
        start_from(result_of(value, i), node.operands[i]);
        carried.push_back(storage_.placement(result_of(value, i)));
      }
      parameters.push_back(
          {i < node.result_count ? carried.back() : locate_for_many_reads(node.operands[i])});
    }
    const Placement goes_on = storage_.temporary({DType::kBool, {}}, {});
    Repeat repeat{schedule_region(*op.condition, parameters, {&goes_on, 1}), {}, op.trips};
    for (uint32_t i = 0; i < node.result_count; ++i) parameters[i].is_owned = true;
    repeat.body = schedule_region(*op.body, parameters, carried);
    std::vector<Address> arrays = {{goes_on.buffer}};
    for (const Placement& placement : carried) arrays.push_back({placement.buffer});
    block_.push_back({std::move(repeat), std::move(arrays)});
  }

  void add_op(Value value, const Case& op) {
    const Node& node = function_[value];
    std::vector<Binding> parameters;
    for (Value operand : std::span(node.operands).subspan(1)) {
      parameters.push_back({locate(operand), storage_.is_dying(operand)});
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
    const Address index = address(node.operands[0], locate(node.operands[0]));
    Choose choose;
    for (const Region& branch : op.branches) {
      choose.branches.push_back(schedule_region(*branch, parameters, results));
    }
    block_.push_back({std::move(choose), {index}});
  }

  void add_op(Value value, const Call& op) {
    std::vector<Address> arrays;
    for (Value operand : function_[value].operands) arrays.push_back(locate_row_major(operand));
    for (uint32_t i = 0; i < function_[value].result_count; ++i) {
      storage_.allocate(result_of(value, i), true);
      arrays.push_back(output(result_of(value, i)));
    }
    if (!shared_.callees.contains(op.callee.get())) {
      auto callee = schedule_procedure(shared_, *op.callee, row_major_arguments(*op.callee));
      shared_.callees[op.callee.get()] = std::move(callee);
    }
    RunProcedure run{shared_.callees[op.callee.get()], 1, std::vector<int64_t>(arrays.size())};
    block_.push_back({std::move(run), std::move(arrays)});
  }

  void add_op(Value value, const Tiled& op) {
    const Node& node = function_[value];
    RunProcedure run{nullptr, op.count};
    std::vector<Address> arrays;
    std::vector<Argument> arguments;
    const auto pass = [&](Value array, Placement placement, int64_t axis, bool is_written) {
      arrays.push_back(address(array, placement, is_written));
      const int64_t extent = axis == Tiled::kWhole ? 0 : type(array).shape[axis] / op.count;
      run.tile_steps.push_back(
          extent == 0 ? 0 : extent * placement.strides[axis] * byte_width(type(array).dtype));
      if (extent == 1) placement.strides[axis] = 0;
      arguments.push_back({placement.strides});
    };
    for (size_t i = 0; i < node.operands.size(); ++i) {
      pass(node.operands[i], locate(node.operands[i]), op.operand_axes[i], false);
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
    block_.push_back({std::move(run), std::move(arrays)});
  }

  void add_op(Value /*value*/, const auto& /*op*/) { PRONGHORN_UNREACHABLE(); }

  // A parallel move: no destination is written while another move still has to read it.
  void move_results() {
    const auto source = [&](size_t i) -> std::optional<BufferId> {
      const Value result = function_.results[i];
      return stored_[result] ? std::optional(storage_.placement(result).buffer) : std::nullopt;
    };
    std::vector<size_t> pending;
    HashMap<BufferId, int> readers;
    for (size_t i = 0; i < destinations_.size(); ++i) {
      const Value result = function_.results[i];
      if (type(result).size() == 0) continue;
      if (stored_[result] && storage_.placement(result) == destinations_[i]) continue;
      pending.push_back(i);
      if (source(i)) ++readers[*source(i)];
    }
    while (!pending.empty()) {
      const auto moved = std::erase_if(pending, [&](size_t i) {
        if (readers[destinations_[i].buffer] > 0) return false;
        copy(function_.results[i], destinations_[i]);
        if (source(i)) --readers[*source(i)];
        return true;
      });
      if (moved > 0) continue;
      const BufferId blocked = destinations_[pending[0]].buffer;
      for (size_t i : pending) {
        if (source(i) == blocked)
          storage_.place(function_.results[i], staged(function_.results[i]));
      }
      readers[blocked] = 0;
    }
  }

  Shared& shared_;
  Procedure& procedure_;
  const Function& function_;
  std::span<const Placement> destinations_;
  std::vector<std::string_view> reasons_;
  std::vector<bool> stored_;
  std::vector<Group> groups_;
  Storage storage_;
  Block block_;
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
