#include "sharding/local_op.h"

#include <algorithm>
#include <utility>

#include "graph/rewriter.h"

namespace pronghorn::sharding {
namespace {

using namespace graph;
using enum Factor::Kind;
using enum Primitive;

// Sets of operands, as bits, in which the op is linear: it may take each of a set as one term of a
// sum, and so give one term of its result.
absl::InlinedVector<uint64_t, 2> linear_operands(const Function& function, const Node& node) {
  const auto combines_by_adding = [&] {
    const auto combiners = regions(node.op);
    return node.result_count == 1 && !combiners.empty() && single_primitive(*combiners[0]) == kAdd;
  };
  const bool is_of_floats = !node.operands.empty() && is_float(node.type.dtype) &&
                            is_float(function.type(node.operands[0]).dtype);
  if (node.is(kMul) || node.is<Dot>()) return {0b01, 0b10};
  if (node.is(kAdd) || node.is(kSub) || node.is<Pad>()) return {0b11};
  if ((node.is<Reduce>() || node.is<Scatter>()) && combines_by_adding()) return {0b11};
  if (node.is(kSelect)) return {0b110};
  if (node.is<Concatenate>() && node.operands.size() <= 64) return {~uint64_t{0}};
  if (node.is(kNeg) || node.is<View>() || node.is<Reshape>() || node.is<Gather>() ||
      node.is<Barrier>() || (is_of_floats && (node.is(kDiv) || node.is(kConvert)))) {
    return {0b1};
  }
  return {};
}

// Whether adding zeros gives each value back.
bool can_sum_with_zeros(DType dtype) {
  return is_native(real_dtype(dtype)) || bit_width(dtype) == 16;
}

Tensor clamped(Tensor start, int64_t limit) {
  const Tensor wide = is_unsigned(start.dtype()) ? convert(start, DType::kU64)
                                                 : max(convert(start, DType::kS64), 0);
  return convert(min(wide, limit), DType::kS64);
}

// Takes all that moves along one axis of the array out of `map` and `starts`, and returns it as the
// position of each element of `shape` on that axis: -1 where a start is invalid and does not clamp.
Tensor take_positions(Builder& builder, AffineMap& map, Starts& starts, Values& start_values,
                      int64_t axis, const Dims& shape, bool clamps) {
  const ArrayType type = {DType::kS64, shape};
  Tensor position = full(builder, type, static_cast<double>(std::exchange(map.offsets[axis], 0)));
  for (int64_t mover = 0; mover < type.rank(); ++mover) {
    if (map.axes[mover] != axis) continue;
    position = position + iota(builder, type, mover) * std::exchange(map.steps[mover], 0);
    map.axes[mover] = AffineMap::kBroadcast;
  }
  const auto j = std::ranges::find(starts.axes, axis) - starts.axes.begin();
  if (j == std::ssize(starts.axes)) return position;
  const Tensor start = {&builder, start_values[j]};
  const int64_t limit = starts.limits[j];
  starts.axes.erase(starts.axes.begin() + j);
  starts.limits.erase(starts.limits.begin() + j);
  start_values.erase(start_values.begin() + j);
  position = position + clamped(start, limit);
  return clamps ? position
                : select(convert(start, DType::kU64) <= limit, position, full_like(position, -1));
}

}  // namespace

LocalOp::LocalOp(const Function& function, Value value, const Shardings& operands,
                 const Shardings& results)
    : function_(function),
      value_(value),
      node_(function[value]),
      first_result_(static_cast<int>(operands.size())),
      carries_(operands.size()) {
  find_carried(operands);
  for (const Shardings* arrays : {&results, &operands}) {
    for (const Sharding& sharding : *arrays) {
      if (mesh_ == nullptr && sharding.dividers() != 0) mesh_ = sharding.mesh;
    }
  }
  if (mesh_ == nullptr) return;
  factors_ = Factors::of(function, value);
  assign(operands, results);
}

void LocalOp::find_carried(const Shardings& operands) {
  const auto first =
      std::ranges::find_if(operands, [](const Sharding& s) { return s.unreduced != 0; });
  if (first == operands.end() || first - operands.begin() >= 64) return;
  for (uint64_t set : linear_operands(function_, node_)) {
    if ((set >> (first - operands.begin()) & 1) == 0) continue;
    for (int i = 0; i < std::min(first_result_, 64); ++i) carries_[i] = (set >> i & 1) != 0;
    used_ = carried_ = first->unreduced;
    mesh_ = first->mesh;
    return;
  }
}

void LocalOp::offer(int factor, const MeshAxes& axes) {
  MeshAxes& taken = assignment_[factor];
  if (!is_prefix(taken, axes)) return;
  for (uint8_t axis : std::span(axes).subspan(taken.size())) {
    if ((used_ >> axis & 1) != 0) return;
    if (factors_[factor].size % (mesh_->count(taken) * mesh_->sizes[axis]) != 0) return;
    taken.push_back(axis);
    used_ |= AxisSet{1} << axis;
  }
}

int64_t LocalOp::size_of(int array) const {
  return function_.type(array_of(function_, value_, array)).size();
}

// Each axis of the mesh goes to the first factor that it is offered to and fits.
void LocalOp::assign(const Shardings& operands, const Shardings& results) {
  const auto project = [&](const Shardings& shardings, int first_array) {
    Assignments all;
    for (const Sharding& sharding : shardings) {
      const int array = first_array + static_cast<int>(all.size());
      all.push_back(sharding.mesh == mesh_ ? factors_.project(sharding, array)
                                           : Assignment(factors_.size()));
    }
    return all;
  };
  const Assignments current = project(operands, 0);
  assignment_.resize(factors_.size());
  offer_to_make_terms(current);
  for (const Assignment& wanted : project(results, first_result_)) {
    offer_each(wanted, {kIndependent, kWritten, kShifted});
  }
  offer_to_stay(current);
  factors_.drop_unreachable(*mesh_, assignment_);
}

void LocalOp::offer_each(const Assignment& axes, std::initializer_list<Factor::Kind> kinds) {
  for (int factor = 0; factor < factors_.size(); ++factor) {
    if (contains(kinds, factors_[factor].kind)) offer(factor, axes[factor]);
  }
}

// Moving a result's terms beats moving all the operands that agree to make them, or the large array
// that a few elements are read from.
void LocalOp::offer_to_make_terms(const Assignments& current) {
  for (int factor = 0; factor < factors_.size(); ++factor) {
    const Factor::Kind kind = factors_[factor].kind;
    if (kind == kLookedUp && size_of(first_result_) < size_of(0) &&
        can_sum_with_zeros(node_.type.dtype)) {
      offer(factor, current[0][factor]);
    }
    if (kind != kSummed) continue;
    const MeshAxes* agreed = nullptr;
    bool all_agree = true;
    for (int i = 0; i < first_result_; ++i) {
      if (factors_.axis_of(i, factor) < 0 || splat_value(function_, node_.operands[i])) continue;
      if (agreed == nullptr) agreed = &current[i][factor];
      all_agree &= *agreed == current[i][factor];
    }
    if (agreed != nullptr && all_agree) offer(factor, *agreed);
  }
}

// Work stays where its largest operands are, unless that means gathering a result which is only a
// larger copy.
void LocalOp::offer_to_stay(const Assignments& current) {
  if (node_.is<View>() && size_of(first_result_) >= size_of(0)) return;
  Dims order = sequence(first_result_);
  std::ranges::sort(order, {},
                    [&](int64_t i) { return std::pair(-size_of(static_cast<int>(i)), i); });
  for (int64_t i : order) offer_each(current[i], {kIndependent, kWritten, kSummed});
}

AxisSet LocalOp::axes_of(Factor::Kind kind) const {
  AxisSet axes = 0;
  for (int factor = 0; factor < factors_.size(); ++factor) {
    if (factors_[factor].kind == kind) axes |= as_set(assignment_[factor]);
  }
  return axes;
}

bool LocalOp::is_sum() const {
  return !node_.is<Reduce>() || single_primitive(*node_.as<Reduce>().combiner) == kAdd;
}

Sharding LocalOp::sharding_of(int array) const {
  Sharding sharding = Sharding::whole(function_.type(array_of(function_, value_, array)).rank());
  sharding.mesh = mesh_;
  for (int64_t axis = 0; mesh_ != nullptr && axis < std::ssize(sharding.axes); ++axis) {
    sharding.axes[axis] = factors_.compose(*mesh_, assignment_, array, axis);
  }
  return sharding;
}

Sharding LocalOp::operand(int index) const {
  Sharding sharding = sharding_of(index);
  if (carries_[index]) sharding.unreduced = carried_;
  // What a sum starts from must count once.
  if ((node_.is<Scatter>() && index == 0) || (node_.is<Reduce>() && is_sum() && index == 1)) {
    sharding.unreduced |= axes_of(kSummed);
  }
  for (int factor = 0; factor < factors_.size(); ++factor) {
    if (factors_[factor].kind != kShifted || factors_.axis_of(index, factor) < 0) continue;
    sharding.axes[factors_.axis_of(index, factor)].clear();
  }
  return sharding;
}

std::vector<ArrayType> LocalOp::piece_types() const {
  std::vector<ArrayType> types = result_types(function_, value_);
  for (int i = 0; i < std::ssize(types); ++i) {
    types[i] = sharding_of(first_result_ + i).piece_of(types[i]);
  }
  return types;
}

Shards LocalOp::build(Builder& builder, const Resharder& resharder, Values pieces) const {
  const std::vector<ArrayType> types = piece_types();
  Values results;
  if (used_ == 0) {
    results = clone(builder, function_, value_, node_.op, std::move(pieces));
  } else if (node_.is<Iota>()) {
    const Tensor first = resharder.offset(*mesh_, assignment_[0], types[0].size());
    results = {iota(builder, types[0], 0) + convert(first, types[0].dtype)};
  } else if (const auto* view = node_.get_if<View>()) {
    results = {read(resharder, {&builder, pieces[0]}, view->map, {}, {})};
  } else if (const auto* gather = node_.get_if<Gather>()) {
    results = {read(resharder, {&builder, pieces[0]}, gather->map, gather->starts,
                    std::span(pieces).subspan(1))};
  } else if (node_.is<Scatter>()) {
    results = scatter(builder, resharder, std::move(pieces));
  } else if (node_.is<Reduce>()) {
    results = reduce(builder, resharder, std::move(pieces));
  } else if (const auto* call = node_.get_if<Library>()) {
    std::vector<ArrayType> all;
    for (Value piece : pieces) all.push_back(builder.type(piece));
    all.insert(all.end(), types.begin(), types.end());
    results = builder.add_tuple(on_pieces(*call, all), std::move(pieces), types);
  } else {
    results = {builder.add(node_.op, std::move(pieces), types[0])};
  }

  Shards shards;
  for (int i = 0; i < std::ssize(results); ++i) {
    shards.push_back({{&builder, results[i]}, sharding_of(first_result_ + i)});
    shards.back().sharding.unreduced =
        carried_ | axes_of(kLookedUp) | (is_sum() ? axes_of(kSummed) : 0);
  }
  return shards;
}

Tensor LocalOp::read(const Resharder& resharder, Tensor source, AffineMap map, Starts starts,
                     std::span<const Value> start_values) const {
  Builder& builder = *source.builder;
  const ArrayType type = piece_types()[0];
  Values values(start_values.begin(), start_values.end());
  std::optional<Tensor> is_here;
  for (int factor = 0; factor < factors_.size(); ++factor) {
    const MeshAxes& axes = assignment_[factor];
    const int64_t axis = factors_.axis_of(0, factor);
    if (axes.empty()) continue;
    if (factors_[factor].kind == kShifted) {
      const int64_t mover = factors_.axis_of(first_result_, factor);
      const auto [least, greatest] = map.reach(axis, type.shape);
      const Tensor first =
          resharder.offset(*mesh_, axes, map.steps[mover] * type.shape[mover], least);
      source = slice_from(source, axis, first, greatest - least + 1);
      map.offsets[axis] -= least;
    } else if (factors_[factor].kind == kLookedUp) {
      const int64_t extent = source.extent(axis);
      const Tensor position = take_positions(builder, map, starts, values, axis, type.shape, true) -
                              resharder.offset(*mesh_, axes, extent);
      const Tensor is_inside = convert(position, DType::kU64) < extent;
      is_here = is_here ? *is_here & is_inside : is_inside;
      starts = {join(starts.axes, {{axis}}), join(starts.limits, {{extent - 1}})};
      values.push_back(position);
    }
  }
  if (values.empty()) return view(source, std::move(map), type.shape);
  values.insert(values.begin(), source);
  const Tensor found = {&builder,
                        builder.add(Gather{std::move(map), std::move(starts)}, values, type)};
  return is_here ? term_if(*is_here, found) : found;
}

// Updates to other devices' pieces become out of range, and are dropped.
Values LocalOp::scatter(Builder& builder, const Resharder& resharder, Values pieces) const {
  Scatter op = node_.as<Scatter>();
  const size_t arrays = 2 * size_t{node_.result_count};
  const Dims shape = builder.shape(pieces[node_.result_count]);
  Values values(pieces.begin() + arrays, pieces.end());
  if (axes_of(kWritten) != 0 && std::exchange(op.clamps, false)) {
    for (size_t j = 0; j < values.size(); ++j) {
      values[j] = clamped({&builder, values[j]}, op.starts.limits[j]);
    }
  }
  for (int factor = 0; factor < factors_.size(); ++factor) {
    if (factors_[factor].kind != kWritten || assignment_[factor].empty()) continue;
    const int64_t axis = factors_.axis_of(0, factor);
    const int64_t extent = builder.shape(pieces[0])[axis];
    const Tensor position = take_positions(builder, op.map, op.starts, values, axis, shape, false);
    values.push_back(position - resharder.offset(*mesh_, assignment_[factor], extent));
    op.starts = {join(op.starts.axes, {{axis}}), join(op.starts.limits, {{extent - 1}})};
  }
  pieces.resize(arrays);
  pieces.insert(pieces.end(), values.begin(), values.end());
  return builder.add_tuple(std::move(op), std::move(pieces), piece_types());
}

// A sum is left unreduced, for its user to finish as suits it. Anything else is finished here.
Values LocalOp::reduce(Builder& builder, const Resharder& resharder, Values pieces) const {
  Reduce op = node_.as<Reduce>();
  const std::vector<ArrayType> types = piece_types();
  Values parts = builder.add_tuple(op, pieces, types);
  const MeshAxes across = as_list(axes_of(kSummed));
  if (across.empty() || is_sum()) return parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    pieces[i] = gather_stack({&builder, parts[i]}, resharder.groups(*mesh_, across));
  }
  op.axes = {0};
  return builder.add_tuple(std::move(op), std::move(pieces), types);
}

Library on_pieces(Library op, std::span<const ArrayType> types) {
  if (!op.sharding) return op;
  auto spec = std::get<runtime::ForeignSpec>(*op.spec);
  size_t array = 0;
  for (auto* arguments : {&spec.operands, &spec.results}) {
    for (runtime::ForeignSpec::Argument& argument : *arguments) {
      argument.type.shape = pick(types[array].shape, op.sharding->told_order[array]);
      ++array;
    }
  }
  op.spec = std::make_shared<const runtime::RoutineSpec>(std::move(spec));
  return op;
}

}  // namespace pronghorn::sharding
