#include "transform/control_flow.h"

#include <algorithm>

#include "graph/rewriter.h"
#include "transform/capture.h"
#include "transform/counted_loop.h"
#include "transform/products.h"

namespace pronghorn::transform {
namespace {

using namespace graph;
using Mask = std::vector<bool>;

Values simplify(Builder& builder, const Function& source, Value value, Op op, Values operands,
                const Mask& live);

// Marks what `roots` and the function's effects depend on. `reached` is told of each parameter that
// this meets, and may add roots.
void mark_live(const Function& function, Values roots, Mask& live,
               absl::FunctionRef<void(int64_t parameter, Values& roots)> reached) {
  for (Value value = 0; function.has_effects && value < function.size(); ++value) {
    if (is_tuple(function[value].op) && has_effects(function[value].op)) roots.push_back(value);
  }
  while (!roots.empty()) {
    const Value value = roots.back();
    roots.pop_back();
    if (live[value]) continue;
    live[value] = true;
    const Node& node = function[value];
    roots.insert(roots.end(), node.operands.begin(), node.operands.end());
    if (node.is<Parameter>()) reached(node.as<Parameter>().index, roots);
  }
}

Mask live_values(const Function& function, const Values& roots) {
  Mask live(function.size());
  mark_live(function, roots, live, [](int64_t, Values&) {});
  return live;
}

// Whether it calls code of the user's. That may keep state without saying so, and XLA would call it
// on every trip.
bool calls_user(const Op& op, HashSet<const Function*>& seen) {
  if (const auto* library = std::get_if<Library>(&op)) {
    const auto* foreign = std::get_if<runtime::ForeignSpec>(library->spec.get());
    return foreign != nullptr && !foreign->target.starts_with("lapack_");
  }
  return std::ranges::any_of(regions(op), [&](const Region& region) {
    return seen.insert(region.get()).second &&
           std::ranges::any_of(region->nodes,
                               [&](const Node& node) { return calls_user(node.op, seen); });
  });
}

// Whether it takes a column of a matrix, so often that each element is read several times.
bool rereads_columns(const Function& function, const Node& node, int64_t trips) {
  // Shorter columns and rows share their cache lines, and a larger copy would show in the peak.
  constexpr int64_t kLeastExtent = 16;
  constexpr int64_t kMostBytes = 64 << 20;
  const ArrayType& matrix = function.type(node.operands[0]);
  return matrix.rank() == 2 && node.as<Gather>().starts.axes == Dims{1} &&
         node.type.shape == Dims{matrix.shape[0], 1} && node.as<Gather>().map.axes[0] == 0 &&
         std::ranges::min(matrix.shape) >= kLeastExtent && matrix.bytes() <= kMostBytes &&
         trips >= 2 * matrix.shape[1];
}

// Rebuilds the live part of one region of a Capture, leaving outside what can be computed there.
class RegionCopier {
 public:
  // `trips` is how often a loop's region is known to run.
  RegionCopier(Builder& outer, Capture& capture, size_t region, const Function& source, bool hoists,
               int64_t trips = 0)
      : outer_(outer),
        capture_(capture),
        region_(region),
        source_(source),
        hoists_(hoists),
        trips_(trips),
        places_(source.size()) {}

  void bind_outside(size_t parameter, Value value) {
    places_[source_.parameters[parameter]] = {value, true};
  }
  void bind_inside(size_t parameter, size_t index) {
    places_[source_.parameters[parameter]] = {capture_.parameter(region_, index), false};
  }

  Values copy(const Mask& live, const Values& results) {
    for (Value value = 0; value < source_.size(); ++value) {
      const Node& node = source_[value];
      if (!live[value] || node.is<Parameter>() || node.is<Result>()) continue;
      const bool hoisted = is_hoisted(node);
      Builder& builder = hoisted ? outer_ : capture_.inner(region_);
      builder.set_location(node.location);
      Values made;
      if (const auto result = hoisted ? std::nullopt : with_prepared_operand(value)) {
        made = {*result};
      } else {
        Values operands;
        for (Value operand : node.operands) {
          operands.push_back(hoisted ? places_[operand].value : inside(operand));
        }
        made = simplify(builder, source_, value, node.op, std::move(operands), live);
      }
      const Value first = first_result(source_, value);
      for (size_t i = 0; i < made.size(); ++i) places_[first + i] = {made[i], hoisted};
    }
    Values copied;
    for (Value result : results) copied.push_back(inside(result));
    return copied;
  }

 private:
  struct Place {
    Value value = 0;
    bool is_outside = false;
  };

  Value inside(Value value) {
    const Place place = places_[value];
    return place.is_outside ? capture_.import(region_, place.value) : place.value;
  }

  bool is_hoisted(const Node& node) const {
    const auto is_outside = [&](Value operand) { return places_[operand].is_outside; };
    if (!hoists_ || !std::ranges::all_of(node.operands, is_outside)) return false;
    if (const auto* barrier = node.get_if<Barrier>()) return barrier->copies;
    if (!node.is<While>() && !node.is<Case>() && !node.is<Call>() && !node.is<Library>())
      return true;
    // These could fail or never end, so they leave only a loop that is sure to run them.
    HashSet<const Function*> seen;
    return trips_ > 0 && !has_effects(node.op) && !calls_user(node.op, seen);
  }

  // The node, if it gains from having a fixed operand rearranged before the loop.
  std::optional<Value> with_prepared_operand(Value value) {
    const Node& node = source_[value];
    if (node.is<Gather>() && places_[node.operands[0]].is_outside &&
        rereads_columns(source_, node, trips_)) {
      return gather_from_transposed(node);
    }
    if (!hoists_ || !node.is<Dot>()) return std::nullopt;
    const size_t side = places_[node.operands[1]].is_outside ? 1 : 0;
    const Place fixed = places_[node.operands[side]];
    if (!fixed.is_outside) return std::nullopt;
    if (is_worth_transposing(source_, value, side)) return multiply_by_transposed(node, side);
    if (!is_worth_packing(source_, value, side)) return std::nullopt;
    const PackedProduct product({&outer_, fixed.value}, side == 0, node.as<Dot>(), node.type.dtype);
    Builder& inner = capture_.inner(region_);
    const Tensor other{&inner, inside(node.operands[1 - side])};
    return product.multiply(other, {&inner, capture_.import(region_, product.panels())});
  }

  // Importing the view is what stores it.
  Value transposed_inside(Value matrix) {
    return capture_.import(region_, transpose({&outer_, places_[matrix].value}, {1, 0}));
  }

  Value multiply_by_transposed(const Node& node, size_t side) {
    Dot axes = node.as<Dot>();
    int64_t& summed = (side == 0 ? axes.lhs_contracting : axes.rhs_contracting)[0];
    summed = 1 - summed;
    Values operands(2, inside(node.operands[1 - side]));
    operands[side] = transposed_inside(node.operands[side]);
    return capture_.inner(region_).add(axes, operands, node.type);
  }

  Value gather_from_transposed(const Node& node) {
    Gather gather = node.as<Gather>();
    std::ranges::reverse(gather.map.offsets);
    for (int64_t& axis : gather.map.axes) axis = axis == AffineMap::kBroadcast ? axis : 1 - axis;
    gather.starts.axes = {0};
    const Value matrix = transposed_inside(node.operands[0]);
    return capture_.inner(region_).add(gather, {matrix, inside(node.operands[1])}, node.type);
  }

  Builder& outer_;
  Capture& capture_;
  size_t region_;
  const Function& source_;
  bool hoists_;
  int64_t trips_;
  std::vector<Place> places_;
};

// Adds the op with only the `kept` results, and puts those in their places among `results`.
Values add_trimmed(Builder& builder, Op op, const Values& operands, const Dims& kept,
                   Values results, const std::vector<ArrayType>& types) {
  std::vector<ArrayType> kept_types;
  for (int64_t i : kept) kept_types.push_back(types[i]);
  const Values made = builder.add_tuple(std::move(op), operands, kept_types);
  for (size_t i = 0; i < kept.size(); ++i) results[kept[i]] = made[i];
  return results;
}

Values simplify_while(Builder& builder, const While& loop, const Values& operands,
                      const std::vector<ArrayType>& types, const Mask& wanted) {
  const Function& condition = *loop.condition;
  const Function& body = *loop.body;
  const auto changes = [&](size_t i) {
    if (i >= types.size() || body.results[i] == body.parameters[i] || types[i].size() == 0)
      return false;
    const auto splat = splat_value(body, body.results[i]);
    return !splat || splat != splat_value(builder.function(), operands[i]);
  };

  const Mask condition_live = live_values(condition, condition.results);
  Values roots;
  for (size_t i = 0; i < types.size(); ++i) {
    if (wanted[i] || condition_live[condition.parameters[i]]) roots.push_back(body.parameters[i]);
  }
  Mask body_live(body.size());
  mark_live(body, roots, body_live, [&](int64_t parameter, Values& more) {
    if (changes(parameter)) more.push_back(body.results[parameter]);
  });

  const Location location = builder.location();
  Capture capture(builder, 2, true);
  RegionCopier new_condition(builder, capture, 0, condition, true);
  const std::optional<CountedLoop> count = as_counted(builder, loop, operands);
  RegionCopier new_body(builder, capture, 1, body, true, count ? count->trips : 0);
  Dims carried;
  Values next;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (changes(i) && body_live[body.parameters[i]]) {
      const size_t index = capture.add_parameter(operands[i], types[i]);
      for (RegionCopier* copier : {&new_condition, &new_body}) copier->bind_inside(i, index);
      carried.push_back(static_cast<int64_t>(i));
      next.push_back(body.results[i]);
    } else {
      for (RegionCopier* copier : {&new_condition, &new_body}) copier->bind_outside(i, operands[i]);
    }
  }
  const Values goes_on = new_condition.copy(condition_live, condition.results);
  next = new_body.copy(body_live, next);
  builder.set_location(location);
  While simplified{std::move(capture.inner(0)).finish(goes_on),
                   std::move(capture.inner(1)).finish(next)};
  return add_trimmed(builder, std::move(simplified), capture.operands(), carried,
                     {operands.begin(), operands.begin() + types.size()}, types);
}

Values simplify_case(Builder& builder, const Case& choice, const Values& operands,
                     const std::vector<ArrayType>& types, const Mask& wanted) {
  Dims kept;
  Values results;
  for (size_t i = 0; i < types.size(); ++i) {
    const Node& first = (*choice.branches[0])[choice.branches[0]->results[i]];
    const bool is_passed_through =
        first.is<Parameter>() && std::ranges::all_of(choice.branches, [&](const Region& branch) {
          return branch->results[i] == branch->parameters[first.as<Parameter>().index];
        });
    results.push_back(is_passed_through ? operands[1 + first.as<Parameter>().index]
                                        : zeros(builder, types[i]).value);
    if (wanted[i] && !is_passed_through) kept.push_back(static_cast<int64_t>(i));
  }
  Capture capture(builder, choice.branches.size(), false);
  std::vector<Values> branch_results;
  for (size_t b = 0; b < choice.branches.size(); ++b) {
    const Function& branch = *choice.branches[b];
    RegionCopier copier(builder, capture, b, branch, false);
    for (size_t i = 1; i < operands.size(); ++i) copier.bind_outside(i - 1, operands[i]);
    Values roots;
    for (int64_t i : kept) roots.push_back(branch.results[i]);
    branch_results.push_back(copier.copy(live_values(branch, roots), roots));
  }
  Case simplified;
  for (size_t b = 0; b < choice.branches.size(); ++b) {
    simplified.branches.push_back(std::move(capture.inner(b)).finish(branch_results[b]));
  }
  Values arguments = capture.operands();
  arguments.insert(arguments.begin(), operands[0]);
  return add_trimmed(builder, std::move(simplified), arguments, kept, results, types);
}

Values simplify(Builder& builder, const Function& source, Value value, Op op, Values operands,
                const Mask& live) {
  const auto* loop = std::get_if<While>(&op);
  const auto* choice = std::get_if<Case>(&op);
  if (loop == nullptr && choice == nullptr) {
    return clone(builder, source, value, std::move(op), std::move(operands));
  }
  const std::vector<ArrayType> types = result_types(source, value);
  const auto first = live.begin() + result_of(value, 0);
  const Mask wanted(first, first + std::ssize(types));
  return loop != nullptr ? simplify_while(builder, *loop, operands, types, wanted)
                         : simplify_case(builder, *choice, operands, types, wanted);
}

// Inner regions go first, so that what one loop hoists the next can hoist further.
class Simplifier : public Rewriter {
  bool enter(const Function& source) override {
    live_ = live_values(source, source.results);
    return std::ranges::any_of(
        source.nodes, [](const Node& node) { return node.is<While>() || node.is<Case>(); });
  }

  Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                 Values operands) override {
    return simplify(builder, source, value, std::move(op), std::move(operands), live_);
  }

  Mask live_;
};

}  // namespace

Region simplify_control_flow(const Region& main) { return Simplifier().run(main); }

}  // namespace pronghorn::transform
