#include "schedule/nest_builder.h"

#include "base/error.h"

namespace pronghorn::schedule {

using namespace graph;
using loops::Index;
using loops::Nest;
using Kind = Nest::Expression::Kind;

NestBuilder::NestBuilder(const Function& function, const std::vector<bool>& stored,
                         const Domain& domain, Strides strides, Margins skipped)
    : function_(function), stored_(stored), strides_(strides), points_(1) {
  position_ = domain.instantiate(nest_);
  if (skipped.widest() == 0) return;
  Nest::Axis& row = nest_.axes.back();
  row_start_ = position_ - Index::of(row.variable);
  row.extent -= skipped.low + skipped.high;
  row.variable = nest_.algebra.variable(row.extent);
  position_ = row_start_ + Index::of(row.variable) + skipped.low;
}

void NestBuilder::move_to_column(int64_t column) {
  position_ = row_start_ + column;
  own_.clear();
}

NestBuilder::Point NestBuilder::intern(Indices indices) {
  if (indices.empty()) return 0;
  const auto [entry, is_new] = point_numbers_.try_emplace(indices, points_.size());
  if (is_new) points_.push_back(std::move(indices));
  return entry->second;
}

NestBuilder::Point NestBuilder::unflatten(const Index& position, const Dims& shape) {
  Indices indices(shape.size());
  Index rest = position;
  for (size_t axis = shape.size(); axis-- > 1;) {
    indices[axis] = nest_.algebra.remainder(rest, shape[axis]);
    rest = nest_.algebra.quotient(rest, shape[axis]);
  }
  if (!shape.empty() && shape[0] > 1) indices[0] = rest;
  return intern(std::move(indices));
}

Index NestBuilder::offset(const Indices& indices, const Dims& strides) {
  Index sum;
  for (size_t axis = 0; axis < indices.size(); ++axis) sum.add(indices[axis], strides[axis]);
  return nest_.algebra.recombined(std::move(sum));
}

NestBuilder::Indices NestBuilder::mapped(const AffineMap& map, Point point) const {
  Indices indices(map.offsets.begin(), map.offsets.end());
  for (size_t v = 0; v < map.axes.size(); ++v) {
    if (map.steps[v] != 0) indices[map.axes[v]].add(points_[point][v], map.steps[v]);
  }
  return indices;
}

NestBuilder::Id NestBuilder::emit(Nest::Expression expression) {
  expression.location = location_;
  nest_.expressions.push_back(std::move(expression));
  return static_cast<Id>(nest_.expressions.size() - 1);
}

NestBuilder::Id NestBuilder::apply(Primitive op, DType dtype, absl::InlinedVector<Id, 3> operands) {
  if (const auto folded = fold_positions(op, dtype, operands)) return *folded;
  return emit({Kind::kPrimitive, dtype, op, std::move(operands)});
}

NestBuilder::Id NestBuilder::position(const Index& index, DType dtype) {
  if (index.is_constant()) return constant(Scalar::of_int(dtype, index.constant));
  return emit({.kind = Kind::kPosition, .dtype = dtype, .index = index});
}

std::optional<Index> NestBuilder::as_index(Id id) const {
  const Nest::Expression& e = nest_.expressions[id];
  if (e.kind == Kind::kPosition) return e.index;
  if (e.kind != Kind::kConstant || !is_integer(e.dtype)) return std::nullopt;
  const int64_t value = Scalar{e.dtype, e.bits}.to_int();
  return value >= 0 && value <= INT32_MAX ? std::optional<Index>(value) : std::nullopt;
}

// Arithmetic on positions stays an index while it cannot wrap. That turns gathers by computed
// indices into plain loads, and lets the 64-bit counters of random numbers be as narrow as their
// range.
std::optional<NestBuilder::Id> NestBuilder::fold_positions(Primitive op, DType dtype,
                                                           std::span<const Id> operands) {
  if (!is_integer(dtype) || bit_width(dtype) < 32 || operands.size() > 2) return std::nullopt;
  const std::optional<Index> x = as_index(operands.front());
  const std::optional<Index> y = x ? as_index(operands.back()) : std::nullopt;
  if (!y) return std::nullopt;
  std::optional<Index> result;
  if (op == Primitive::kConvert) result = x;
  if (op == Primitive::kAdd) result = *x + *y;
  if (op == Primitive::kSub) result = *x - *y;
  if (op == Primitive::kMul && y->is_constant()) result = *x * y->constant;
  if (op == Primitive::kRem && y->is_constant() && y->constant > 0 &&
      nest_.algebra.range(*x).least >= 0) {
    result = nest_.algebra.remainder(*x, y->constant);
  }
  if (op == Primitive::kShiftRightLogical && y->is_constant() && y->constant >= 31) result = 0;
  const auto fits = [&](const Index& index) {
    const auto [least, greatest] = nest_.algebra.range(index);
    return least >= 0 && greatest <= INT32_MAX;
  };
  if (!fits(*x) || !fits(*y) || !result || !fits(*result)) return std::nullopt;
  return position(*result, dtype);
}

NestBuilder::Id NestBuilder::constant(Scalar value) {
  return emit({.kind = Kind::kConstant, .dtype = value.dtype, .bits = value.bits});
}

NestBuilder::Id NestBuilder::get(Value value, Point point) {
  if (const auto own = own_.find(value); own != own_.end()) return own->second;
  if (const auto known = known_.find({value, point}); known != known_.end()) return known->second;
  // A load belongs to the line that wants the value.
  const Location reader = location_;
  if (!stored_[value] && function_[value].location != 0) location_ = function_[value].location;
  const Id id = stored_[value] ? load(value, point) : compute(value, point);
  location_ = reader;
  return known_[{value, point}] = id;
}

uint32_t NestBuilder::new_array(Value value, const Dims& strides) {
  const ArrayType& type = function_.type(value);
  int64_t last = 0;
  for (size_t a = 0; a < strides.size(); ++a) {
    last += std::max<int64_t>(strides[a], 0) * (type.shape[a] - 1);
  }
  nest_.arrays.push_back({type.dtype, last + 1});
  arrays_.push_back(value);
  array_strides_.push_back(strides);
  return static_cast<uint32_t>(arrays_.size() - 1);
}

uint32_t NestBuilder::array_for(Value value) {
  const auto [entry, is_new] = array_numbers_.try_emplace(value, arrays_.size());
  return is_new ? new_array(value, strides_(value)) : entry->second;
}

NestBuilder::Id NestBuilder::load(Value value, Point point) {
  const ArrayType& type = function_.type(value);
  const auto [entry, is_new] = read_numbers_.try_emplace(value, reads_.size());
  if (is_new) reads_.push_back({value, type.size() == nest_.points()});
  bool& is_pointwise = reads_[entry->second].is_pointwise;
  is_pointwise = is_pointwise && offset(points_[point], row_major_strides(type.shape)) == position_;
  const uint32_t array = array_for(value);
  return emit({.kind = Kind::kLoad,
               .dtype = type.dtype,
               .array = array,
               .index = offset(points_[point], array_strides_[array])});
}

NestBuilder::Id NestBuilder::compute(Value value, Point point) {
  const Node& node = function_[value];
  if (const auto* scalar = node.get_if<ScalarConstant>()) return constant(scalar->value);
  if (const auto* elementwise = node.get_if<Elementwise>()) {
    absl::InlinedVector<Id, 3> operands;
    for (Value operand : node.operands) operands.push_back(get(operand, point));
    return apply(elementwise->primitive, node.type.dtype, std::move(operands));
  }
  if (node.is<Iota>()) return position(points_[point][0], node.type.dtype);
  if (node.is<Concatenate>()) return compute_concatenate(node, point);
  if (node.is<Pad>()) return compute_pad(node, point);
  const Value operand = node.operands[0];
  if (node.is<Barrier>()) return get(operand, point);
  if (const auto* view = node.get_if<View>()) return get(operand, intern(mapped(view->map, point)));
  if (node.is<Reshape>()) {
    const Index flat = offset(points_[point], row_major_strides(node.type.shape));
    return get(operand, unflatten(flat, function_.type(operand).shape));
  }
  if (const auto* gather = node.get_if<Gather>()) {
    Indices indices = mapped(gather->map, point);
    for (size_t j = 0; j < gather->starts.axes.size(); ++j) {
      const Id start = get(node.operands[1 + j], point);
      indices[gather->starts.axes[j]].add(
          start_variable(start, gather->starts.limits[j], gather->starts.are_valid));
    }
    return get(operand, intern(std::move(indices)));
  }
  PRONGHORN_CHECK(node.is<Result>());
  return compute_short_reduction(function_[operand], point);
}

NestBuilder::Id NestBuilder::choose_by_side(const Index& index, absl::FunctionRef<Id()> negative,
                                            absl::FunctionRef<Id()> otherwise) {
  const auto [least, greatest] = nest_.algebra.range(index);
  if (greatest < 0) return negative();
  if (least >= 0) return otherwise();
  const Id is_negative =
      apply(Primitive::kLt, DType::kBool, {position(index, DType::kS64), position(0, DType::kS64)});
  const Id first = negative();
  const DType dtype = nest_.expressions[first].dtype;
  return apply(Primitive::kSelect, dtype, {is_negative, first, otherwise()});
}

Index NestBuilder::clamped(const Index& index, int64_t limit) {
  const auto [least, greatest] = nest_.algebra.range(index);
  if (least >= 0 && greatest <= limit) return index;
  return start_variable(position(index, DType::kS64), limit, false);
}

void NestBuilder::note_middle(const Index& column, int64_t width, Margins margins) {
  if (nest_.axes.empty() || column - column.constant != Index::of(nest_.axes.back().variable))
    return;
  const int64_t end = column.constant + nest_.axes.back().extent;
  margins_.low = std::max(margins_.low, margins.low - column.constant);
  margins_.high = std::max(margins_.high, end - (width - margins.high));
}

NestBuilder::Id NestBuilder::compute_concatenate(const Node& node, Point point) {
  const Index column = points_[point].back();
  note_middle(column, node.type.shape.back(), *margins_of(function_, node));
  const auto from = [&](const auto& self, size_t piece, int64_t start) -> Id {
    const int64_t width = function_.type(node.operands[piece]).shape.back();
    const auto here = [&] {
      Indices indices = points_[point];
      indices.back() = clamped(column - start, width - 1);
      return get(node.operands[piece], intern(std::move(indices)));
    };
    if (piece + 1 == node.operands.size()) return here();
    return choose_by_side(column - (start + width), here,
                          [&] { return self(self, piece + 1, start + width); });
  };
  return from(from, 0, 0);
}

NestBuilder::Id NestBuilder::compute_pad(const Node& node, Point point) {
  note_middle(points_[point].back(), node.type.shape.back(), *margins_of(function_, node));
  const Dims& inner = function_.type(node.operands[0]).shape;
  Indices indices = points_[point];
  const auto fill = [&] { return get(node.operands[1], 0); };
  const auto from = [&](const auto& self, size_t axis) -> Id {
    if (axis == inner.size()) return get(node.operands[0], intern(indices));
    const Index index = indices[axis] - node.as<Pad>().low[axis];
    const auto inside = [&] {
      indices[axis] = clamped(index, inner[axis] - 1);
      return self(self, axis + 1);
    };
    return choose_by_side(index, fill,
                          [&] { return choose_by_side(index - inner[axis], inside, fill); });
  };
  return from(from, 0);
}

NestBuilder::Id NestBuilder::compute_short_reduction(const Node& reduce, Point point) {
  const Value operand = reduce.operands[0];
  const ArrayType& type = function_.type(operand);
  const Dims& axes = reduce.as<Reduce>().axes;
  const Dims kept = other_axes(type.rank(), axes);
  const Primitive op = *single_primitive(*reduce.as<Reduce>().combiner);
  // Decided on the graph, so that every copy of this formula rounds alike.
  const bool fuses_product = op == Primitive::kAdd && is_float(type.dtype) && !stored_[operand] &&
                             function_[operand].is(Primitive::kMul);
  Indices indices(type.rank());
  for (size_t i = 0; i < kept.size(); ++i) indices[kept[i]] = points_[point][i];
  Id total = get(reduce.operands[1], 0);
  for (int64_t term = 0; term < product(pick(type.shape, axes)); ++term) {
    int64_t rest = term;
    for (size_t i = axes.size(); i-- > 0; rest /= type.shape[axes[i]]) {
      indices[axes[i]] = rest % type.shape[axes[i]];
    }
    const Point at = intern(indices);
    const Values& factors = function_[operand].operands;
    total = fuses_product ? apply(Primitive::kMulAdd, type.dtype,
                                  {get(factors[0], at), get(factors[1], at), total})
                          : apply(op, type.dtype, {total, get(operand, at)});
  }
  return total;
}

Index NestBuilder::start_variable(Id start, int64_t limit, bool is_valid) {
  if (limit == 0) return 0;
  if (const std::optional<Index> index = as_index(start);
      index && nest_.algebra.range(*index).least >= 0 &&
      nest_.algebra.range(*index).greatest <= limit)
    return *index;
  const auto [entry, is_new] = starts_.try_emplace({start, limit}, 0);
  if (is_new) {
    entry->second = nest_.algebra.variable(limit + 1);
    emit({.kind = Kind::kStart,
          .dtype = nest_.expressions[start].dtype,
          .operands = {start},
          .bits = is_valid ? 1U : 0U,
          .index = Index::of(entry->second)});
  }
  return Index::of(entry->second);
}

// Negative starts become huge when unsigned, so one comparison checks both ends.
NestBuilder::Id NestBuilder::is_valid_start(Id start, int64_t limit) {
  const int bits = bit_width(nest_.expressions[start].dtype);
  const DType wide = bits == 64 || limit > INT32_MAX ? DType::kU64 : DType::kU32;
  return apply(Primitive::kLe, DType::kBool,
               {apply(Primitive::kConvert, wide, {start}), constant(Scalar::of_int(wide, limit))});
}

Nest::Target NestBuilder::target(Value value, const Indices& indices, Id element) {
  const uint32_t array = array_for(value);
  return {array, offset(indices, array_strides_[array]), element};
}

void NestBuilder::add_output(Nest::Output output) {
  output.location = location_;
  nest_.outputs.push_back(std::move(output));
}

void NestBuilder::add(const Write& write, bool keep) {
  const Point point = unflatten(position_, write.shape);
  const Node& node = function_[write.node];
  location_ = node.location;
  const auto store = [&](const Indices& indices, Id element) {
    add_output({Nest::Output::Kind::kStore, {target(write.node, indices, element)}});
  };
  switch (write.kind) {
    case Write::Kind::kReduce: return add_reduce(write, point);
    case Write::Kind::kScatter: return add_scatter(write, point);
    case Write::Kind::kPiece: return store(mapped(write.map, point), get(write.source, point));
    case Write::Kind::kFill: {
      const Indices indices = mapped(write.map, point);
      return store(indices, get(write.source,
                                function_.type(write.source).rank() == 0 ? 0 : intern(indices)));
    }
    case Write::Kind::kCompute:
    case Write::Kind::kRunning: {
      const Id element = write.kind == Write::Kind::kCompute
                             ? compute(write.node, point)
                             : emit({Kind::kRunning,
                                     node.type.dtype,
                                     node.as<Cumulative>().primitive,
                                     {get(node.operands[0], point)}});
      own_[write.node] = element;
      if (keep) store(points_[point], element);
    }
  }
}

void NestBuilder::add_copy(Value source, const Dims& strides) {
  const Point point = unflatten(position_, function_.type(source).shape);
  location_ = function_[source].location;
  const Id element = get(source, point);
  add_output({Nest::Output::Kind::kStore,
              {{new_array(source, strides), offset(points_[point], strides), element}}});
}

void NestBuilder::add_reduce(const Write& write, Point point) {
  const Node& node = function_[write.node];
  const Reduce& reduce = node.as<Reduce>();
  Indices kept;
  for (int64_t axis : other_axes(std::ssize(write.shape), reduce.axes)) {
    kept.push_back(points_[point][axis]);
  }
  Nest::Output output{.kind = Nest::Output::Kind::kReduction,
                      .combiner = reduce.combiner,
                      .reorderable = reduce.reorderable};
  for (uint32_t i = 0; i < node.result_count; ++i) {
    output.targets.push_back(target(result_of(write.node, i), kept, get(node.operands[i], point)));
    output.targets.back().initial = get(node.operands[node.result_count + i], 0);
  }
  add_output(std::move(output));
}

void NestBuilder::add_scatter(const Write& write, Point point) {
  const Node& node = function_[write.node];
  const Scatter& scatter = node.as<Scatter>();
  Nest::Output output{.kind = Nest::Output::Kind::kUpdate, .combiner = scatter.combiner};
  Indices indices = mapped(scatter.map, point);
  for (size_t j = 0; j < scatter.starts.axes.size(); ++j) {
    const Id start = get(node.operands[2 * node.result_count + j], point);
    indices[scatter.starts.axes[j]].add(
        start_variable(start, scatter.starts.limits[j], scatter.starts.are_valid));
    if (scatter.clamps || scatter.starts.are_valid) continue;
    const Id valid = is_valid_start(start, scatter.starts.limits[j]);
    output.guard = j == 0 ? valid : apply(Primitive::kAnd, DType::kBool, {output.guard, valid});
  }
  for (uint32_t i = 0; i < node.result_count; ++i) {
    const Id update = get(node.operands[node.result_count + i], point);
    output.targets.push_back(target(result_of(write.node, i), indices, update));
  }
  if (!output.combiner && output.guard == Nest::kNone && colliding_axes(function_, node).empty()) {
    output.kind = Nest::Output::Kind::kStore;
  }
  add_output(std::move(output));
}

}  // namespace pronghorn::schedule
