#include "sharding/propagation.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/hash_map.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;
using Cells = absl::InlinedVector<Cell, 4>;

// Making an array anew for each user stops paying, and the recursion has to end.
constexpr int kMaxGeneratingSteps = 12;

std::vector<bool> find_generated(const Function& function) {
  std::vector<int> steps(function.size(), kMaxGeneratingSteps);
  std::vector<bool> is_generated(function.size());
  for (Value value = 0; value < function.size(); ++value) {
    const Node& node = function[value];
    if (node.type.rank() == 0) continue;
    if (node.is<Constant>() || node.is<Iota>() || node.is<View>() || node.is<Reshape>() ||
        node.is<Elementwise>() || node.is<Concatenate>() || node.is<Pad>()) {
      steps[value] = 0;
      for (Value operand : node.operands) {
        if (function.type(operand).rank() > 0) {
          steps[value] = std::max(steps[value], steps[operand] + 1);
        }
      }
    }
    is_generated[value] = steps[value] < kMaxGeneratingSteps;
  }
  return is_generated;
}

bool is_closed(const ShardingRequest& request) {
  return std::ranges::none_of(sequence(std::ssize(request.sharding.axes)),
                              [&](int64_t axis) { return request.is_open(axis); });
}

// The longest prefix that is made of whole named axes, and that divides the extent.
MeshAxes in_named_axes(const Mesh& mesh, const MeshAxes& axes, size_t given, int64_t extent) {
  const MeshAxes fitting = mesh.dividing(axes, extent);
  std::vector<bool> is_boundary(axes.size() + 1);
  is_boundary[given] = true;
  size_t length = std::min(given, fitting.size());
  for (size_t at = given; at <= fitting.size(); ++at) {
    if (!is_boundary[at]) continue;
    length = at;
    for (const MeshAxes& named : mesh.named_axes) {
      if (is_prefix(named, std::span(fitting).subspan(at))) is_boundary[at + named.size()] = true;
    }
  }
  return {axes.begin(), axes.begin() + length};
}

Sharding at_boundary(Sharding found, const ShardingRequest& request, const Dims& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    MeshAxes& axes = found.axes[axis];
    if (axes.empty()) continue;
    axes = in_named_axes(*found.mesh, axes, request.sharding.axes[axis].size(), shape[axis]);
  }
  return found;
}

}  // namespace

// Gives each array a cell, and links those that meet at an op.
class Plan::Linker {
 public:
  Linker(Plan& plan, int64_t partitions)
      : plan_(plan),
        solver_(plan.solver_),
        all_axes_((1U << prime_factors(partitions).size()) - 1) {}

  // `parameters` may have gaps.
  const FunctionPlan& link(const Function& function, std::span<const Cell> parameters) {
    FunctionPlan& plan = plan_.functions_.emplace_back(
        FunctionPlan{std::vector(function.size(), kNoCell), find_generated(function)});
    const std::vector<uint32_t> uses = count_uses(function);
    for (Value value = 0; value < function.size(); ++value) {
      const Node& node = function[value];
      if (const auto* parameter = node.get_if<Parameter>()) {
        const Cell given = parameters[parameter->index];
        plan.cells[value] = given != kNoCell ? given : fresh(node.type);
      } else if (!node.is<Result>() && !plan.is_generated[value]) {
        link_node(function, plan, value, uses);
      }
    }
    return plan;
  }

  void tie(Cell from, Cell to, const Dims& shape) {
    solver_.add(Link{Factors::alike(shape, 2), {from, to}});
  }

  // A constraint that leaves no choice also holds for the array that it is put on, if no other
  // says otherwise.
  void apply_constraints() {
    for (const auto& [cell, request] : constraints_) {
      if (request == nullptr || !is_closed(*request)) continue;
      solver_[cell] = *request;
      solver_[cell].sharding.unreduced = 0;
    }
  }

 private:
  Cell fresh(const ArrayType& type) {
    return type.rank() == 0 ? kNoCell : solver_.add(ShardingRequest::any(type.rank()));
  }

  void link_node(const Function& function, FunctionPlan& plan, Value value,
                 const std::vector<uint32_t>& uses) {
    const Node& node = function[value];
    Cells operands;
    for (Value operand : node.operands) operands.push_back(plan.cells[operand]);
    Cells results;
    const Value first = first_result(function, value);
    for (Value result = first; result <= value + node.result_count; ++result) {
      const auto* annotation = node.get_if<Annotation>();
      results.push_back(plan.cells[result] = annotation != nullptr ? annotated(function, plan, node)
                                                                   : fresh(function.type(result)));
    }
    if (node.is<While>() || node.is<Case>() || node.is<Call>() || node.is<Manual>()) {
      return link_regions(function, plan, value, operands, results);
    }
    Link link = {.cells = operands, .operands = static_cast<int>(operands.size())};
    link.cells.insert(link.cells.end(), results.begin(), results.end());
    if (std::ranges::count(link.cells, kNoCell) == std::ssize(link.cells)) return;
    link.factors = Factors::of(function, value);
    const bool has_same_elements = (node.is<View>() || node.is<Reshape>()) &&
                                   node.type.size() == function.type(node.operands[0]).size();
    link.is_broadcast = is_broadcast(function, value);
    link.stage = Link::kIndependentAxes;
    if (has_same_elements || node.is<Elementwise>() || node.is<Annotation>() ||
        node.is<Barrier>()) {
      const bool is_shared = std::ranges::any_of(node.operands, [&](Value operand) {
        return plan.cells[operand] != kNoCell && uses[operand] > 1;
      });
      link.stage = is_shared ? Link::kSameElements : Link::kSoleUse;
    }
    solver_.add(std::move(link));
  }

  Cell annotated(const Function& function, FunctionPlan& plan, const Node& node) {
    const ShardingNote& note = *node.as<Annotation>().note;
    const Value operand = node.operands[0];
    if (note.kind == ShardingNote::Kind::kGroup) {
      const auto key = std::pair(note.group, node.type.shape);
      const Cell group = groups_.try_emplace(key, fresh(node.type)).first->second;
      if (plan.cells[operand] == kNoCell) plan.cells[operand] = group;
      return group;
    }
    if (note.kind != ShardingNote::Kind::kConstraint) return fresh(node.type);
    const Node& source = function[operand];
    const bool is_carried = source.is<Result>() && function[source.operands[0]].is<While>();
    if (plan.cells[operand] != kNoCell && !is_carried && !source.is<Parameter>() &&
        !source.is<Annotation>()) {
      const ShardingRequest*& known =
          constraints_.try_emplace(plan.cells[operand], &note.request).first->second;
      if (known != nullptr && known->sharding != note.request.sharding) known = nullptr;
    }
    return solver_.add(note.request);
  }

  void link_regions(const Function& function, FunctionPlan& plan, Value value, Cells operands,
                    const Cells& results) {
    const Node& node = function[value];
    const auto give_results = [&](const Function& region, const FunctionPlan& inner) {
      for (size_t i = 0; i < results.size(); ++i) {
        tie(inner.cells[region.results[i]], results[i], region.type(region.results[i]).shape);
      }
    };
    absl::InlinedVector<const FunctionPlan*, 2> inner;
    if (const auto* loop = node.get_if<While>()) {
      for (size_t i = 0; i < results.size(); ++i) {
        tie(std::exchange(operands[i], results[i]), results[i],
            function.type(node.operands[i]).shape);
      }
      inner = {&link(*loop->condition, operands), &link(*loop->body, operands)};
      give_results(*loop->body, *inner[1]);
    } else if (const auto* choice = node.get_if<Case>()) {
      for (const Region& branch : choice->branches) {
        inner.push_back(&link(*branch, std::span(operands).subspan(1)));
        give_results(*branch, *inner.back());
      }
    } else if (const auto* call = node.get_if<Call>()) {
      const Function& callee = *call->callee;
      inner = {&link_callee(callee)};
      for (size_t i = 0; i < operands.size(); ++i) {
        const Value parameter = callee.parameters[i];
        tie(operands[i], inner[0]->cells[parameter], callee.type(parameter).shape);
      }
      give_results(callee, *inner[0]);
    } else if (const auto& manual = node.as<Manual>(); manual.mesh_axes != all_axes_) {
      Callees outside = std::exchange(callees_, {});
      inner = {&link(*manual.body, operands)};
      callees_ = std::move(outside);
      give_results(*manual.body, *inner[0]);
    }
    plan.regions[value] = std::move(inner);
  }

  // What inlining has left a call is large, so all its callers share one plan.
  const FunctionPlan& link_callee(const Function& callee) {
    if (const auto known = callees_.find(&callee); known != callees_.end()) return *known->second;
    const FunctionPlan& plan = link(callee, Cells(callee.parameters.size(), kNoCell));
    callees_[&callee] = &plan;
    return plan;
  }

  using Callees = HashMap<const Function*, const FunctionPlan*>;

  Plan& plan_;
  Solver& solver_;
  AxisSet all_axes_;
  Callees callees_;  // in the manual region being linked
  HashMap<std::pair<int64_t, Dims>, Cell> groups_;
  HashMap<Cell, const ShardingRequest*> constraints_;  // null where they disagree
};

Plan::Plan(const Function& main, int64_t partitions, std::span<const ShardingRequest> parameters,
           std::span<const ShardingRequest> results) {
  Linker linker(*this, partitions);
  Cells parameter_cells;
  Cells result_cells;
  for (const ShardingRequest& request : parameters) parameter_cells.push_back(solver_.add(request));
  const FunctionPlan& plan = linker.link(main, parameter_cells);
  linker.apply_constraints();
  for (size_t i = 0; i < results.size(); ++i) {
    result_cells.push_back(solver_.add(results[i]));
    const Cell returned = plan.cells[main.results[i]];
    linker.tie(returned, result_cells[i], main.type(main.results[i]).shape);
    if (returned != kNoCell) solver_.follow_last_link();
  }
  solver_.solve();

  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters_.push_back(at_boundary(solver_[parameter_cells[i]].sharding, parameters[i],
                                      main.type(main.parameters[i]).shape));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results_.push_back(at_boundary(solver_[result_cells[i]].sharding, results[i],
                                   main.type(main.results[i]).shape));
  }
}

Sharding Plan::sharding(Cell cell, const Dims& shape) const {
  return cell == kNoCell ? Sharding::whole(std::ssize(shape))
                         : solver_[cell].sharding.fitted_to(shape);
}

}  // namespace pronghorn::sharding
