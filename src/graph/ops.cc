#include "graph/ops.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "base/fork.h"

namespace pronghorn::graph {
namespace {

ProcessMutex combiners_mutex;

Tensor add(Builder& builder, Op op, Values operands, ArrayType type) {
  return {&builder, builder.add(std::move(op), std::move(operands), std::move(type))};
}

Tensor elementwise(Primitive op, std::span<const Tensor> tensors) {
  const Dims shape = std::ranges::max(tensors, {}, &Tensor::rank).shape();
  Values operands;
  for (Tensor x : tensors) operands.push_back(x.rank() == 0 ? broadcast(x, shape) : x);
  return add(*tensors[0].builder, Elementwise{op}, operands,
             {result_dtype(op, tensors.back().dtype()), shape});
}

void require_axis(Tensor x, int64_t axis) {
  require(axis >= 0 && axis < x.rank(), "axis {} is out of range for rank {}", axis, x.rank());
}

void require_rank(Tensor x, size_t count, std::string_view what) {
  require(count == x.rank(), "{} {} were given for an array of rank {}", count, what, x.rank());
}

// Appends the broadcast `starts` of a window of `shape` in x.
Starts window_starts(Tensor x, std::span<const Tensor> starts, const Dims& shape,
                     Values& operands) {
  require_rank(x, starts.size(), "start indices");
  require_rank(x, shape.size(), "window sizes");
  Starts window{sequence(x.rank()), {}};
  for (int64_t a = 0; a < x.rank(); ++a) {
    window.limits.push_back(x.extent(a) - shape[a]);
    operands.push_back(broadcast(starts[a], shape));
  }
  return window;
}

}  // namespace

Tensor constant(Builder& builder, Scalar value, const Dims& shape) {
  return broadcast(add(builder, ScalarConstant{value}, {}, {value.dtype, {}}), shape);
}

Tensor constant(Builder& builder, const ArrayType& type, Bytes data) {
  const size_t width = byte_width(type.dtype);
  const bool is_splat = data.size() >= width && data.size() == type.bytes() &&
                        std::memcmp(data.data(), data.data() + width, data.size() - width) == 0;
  if (!is_splat) return add(builder, Constant{std::move(data)}, {}, type);
  const auto part = [&](size_t index) {
    Scalar value{real_dtype(type.dtype), 0};
    const size_t bytes = byte_width(value.dtype);
    std::memcpy(&value.bits, data.data() + index * bytes, bytes);
    return constant(builder, value, type.shape);
  };
  return is_complex(type.dtype) ? apply(Primitive::kComplex, part(0), part(1)) : part(0);
}

Tensor zeros(Builder& builder, const ArrayType& type) {
  if (type.size() == 0) return add(builder, Constant{}, {}, type);
  const Tensor zero = constant(builder, Scalar{real_dtype(type.dtype), 0}, type.shape);
  return is_complex(type.dtype) ? apply(Primitive::kComplex, zero, zero) : zero;
}

Tensor arbitrary(Builder& builder, const ArrayType& type) {
  return broadcast(add(builder, ScalarConstant{{type.dtype, 0}, true}, {}, {type.dtype, {}}),
                   type.shape);
}

Tensor full(Builder& builder, const ArrayType& type, double value) {
  if (is_complex(type.dtype)) {
    const ArrayType part{real_dtype(type.dtype), type.shape};
    return apply(Primitive::kComplex, full(builder, part, value), zeros(builder, part));
  }
  if (is_integer(type.dtype) && !(std::abs(value) < 0x1p63)) {
    return convert(full(builder, {DType::kF64, type.shape}, value), type.dtype);
  }
  if (!is_float(type.dtype) || is_native(type.dtype)) {
    return constant(builder, Scalar::of_double(type.dtype, value), type.shape);
  }
  return convert(full(builder, {DType::kF32, type.shape}, value), type.dtype);
}

Tensor full_like(Tensor like, double value) { return full(*like.builder, like.type(), value); }

Tensor iota(Builder& builder, const ArrayType& type, int64_t axis) {
  require(axis >= 0 && axis < type.rank(), "axis {} is out of range for rank {}", axis,
          type.rank());
  const int64_t extent = type.shape[axis];
  const DType counter = extent > INT32_MAX || type.dtype == DType::kS64 ? DType::kS64 : DType::kS32;
  const Tensor counts = add(builder, Iota{}, {}, {counter, {extent}});
  return convert(broadcast(counts, type.shape, {axis}), type.dtype);
}

Tensor apply(Primitive op, Tensor x) { return elementwise(op, {{x}}); }
Tensor apply(Primitive op, Tensor x, Tensor y) { return elementwise(op, {{x, y}}); }
Tensor apply(Primitive op, Tensor x, Tensor y, Tensor z) { return elementwise(op, {{x, y, z}}); }

Tensor convert(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return add(*x.builder, Elementwise{Primitive::kConvert}, {x}, {dtype, x.shape()});
}

Tensor bitcast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return add(*x.builder, Elementwise{Primitive::kBitcast}, {x}, {dtype, x.shape()});
}

Tensor view(Tensor x, AffineMap map, const Dims& shape) {
  return add(*x.builder, View{std::move(map)}, {x}, {x.dtype(), shape});
}

Tensor broadcast(Tensor x, const Dims& shape, const Dims& axes) {
  require_rank(x, axes.size(), "broadcast axes");
  if (shape.empty() && axes.empty()) return x;
  AffineMap map{Dims(x.rank(), 0), Dims(shape.size(), AffineMap::kBroadcast),
                Dims(shape.size(), 0)};
  for (int64_t a = 0; a < x.rank(); ++a) {
    const bool fits = axes[a] >= 0 && axes[a] < std::ssize(shape) &&
                      std::ranges::count(axes, axes[a]) == 1 &&
                      (x.extent(a) == 1 || x.extent(a) == shape[axes[a]]);
    if (!fits) {
      fail(Code::kInvalidArgument, "cannot broadcast {} to {} along {}", to_string(x.type()),
           pronghorn::to_string(shape), pronghorn::to_string(axes));
    }
    if (x.extent(a) == 1) continue;
    map.axes[axes[a]] = a;
    map.steps[axes[a]] = 1;
  }
  return view(x, std::move(map), shape);
}

Tensor transpose(Tensor x, const Dims& permutation) {
  require_rank(x, permutation.size(), "permuted axes");
  require(other_axes(x.rank(), permutation).empty(), "a transpose needs a permutation of the axes");
  return view(x, {Dims(x.rank(), 0), permutation, Dims(x.rank(), 1)}, pick(x.shape(), permutation));
}

Tensor slice(Tensor x, const Dims& start, const Dims& limit, const Dims& stride) {
  for (const Dims* bounds : {&start, &limit, &stride}) require_rank(x, bounds->size(), "bounds");
  Dims shape;
  for (int64_t a = 0; a < x.rank(); ++a) {
    require(start[a] >= 0 && start[a] <= limit[a] && limit[a] <= x.extent(a) && stride[a] > 0,
            "the slice {}:{}:{} does not fit an extent of {}", start[a], limit[a], stride[a],
            x.extent(a));
    shape.push_back(limit[a] == start[a] ? 0 : (limit[a] - start[a] - 1) / stride[a] + 1);
  }
  return view(x, {start, sequence(x.rank()), stride}, shape);
}

Tensor slice_axis(Tensor x, int64_t axis, int64_t start, int64_t limit) {
  require_axis(x, axis);
  Dims starts(x.rank(), 0);
  Dims limits = x.shape();
  starts[axis] = start;
  limits[axis] = limit;
  return slice(x, starts, limits, Dims(x.rank(), 1));
}

Tensor index_axis(Tensor x, int64_t axis, int64_t index) {
  require_axis(x, axis);
  const Dims kept = other_axes(x.rank(), {{axis}});
  AffineMap map{Dims(x.rank(), 0), kept, Dims(kept.size(), 1)};
  map.offsets[axis] = index;
  return view(x, std::move(map), pick(x.shape(), kept));
}

Tensor reverse(Tensor x, const Dims& axes) {
  AffineMap map = AffineMap::identity(x.rank());
  for (int64_t axis : axes) {
    require_axis(x, axis);
    map.offsets[axis] = x.extent(axis) - 1;
    map.steps[axis] = -1;
  }
  return view(x, std::move(map), x.shape());
}

Tensor reshape(Tensor x, const Dims& shape) {
  if (x.shape() == shape) return x;
  return add(*x.builder, Reshape{}, {x}, {x.dtype(), shape});
}

Tensor stored_copy(Tensor x) { return add(*x.builder, Barrier{true}, {x}, x.type()); }

Tensor concatenate(std::span<const Tensor> pieces, int64_t axis) {
  require(!pieces.empty(), "there is nothing to concatenate");
  for (Tensor piece : pieces) require_axis(piece, axis);
  ArrayType type = pieces[0].type();
  for (Tensor piece : pieces.subspan(1)) type.shape[axis] += piece.extent(axis);
  return add(*pieces[0].builder, Concatenate{axis}, Values(pieces.begin(), pieces.end()), type);
}

Tensor stack(std::span<const Tensor> pieces, int64_t axis) {
  std::vector<Tensor> slabs;
  for (Tensor piece : pieces) {
    Dims shape = piece.shape();
    shape.insert(shape.begin() + axis, 1);
    slabs.push_back(reshape(piece, shape));
  }
  return concatenate(slabs, axis);
}

Tensor pad(Tensor x, Tensor fill, const Dims& low, const Dims& high, const Dims& interior) {
  for (const Dims* amounts : {&low, &high, &interior}) require_rank(x, amounts->size(), "paddings");
  require(fill.rank() == 0, "the padding value must be a scalar");
  // Negative amounts drop elements, which is a slice.
  Dims first, limit, new_low, shape;
  for (int64_t a = 0; a < x.rank(); ++a) {
    require(interior[a] >= 0, "interior padding of {} is negative", interior[a]);
    const int64_t extent = x.extent(a);
    const int64_t pitch = interior[a] + 1;
    shape.push_back(low[a] + high[a] + extent + std::max<int64_t>(extent - 1, 0) * interior[a]);
    first.push_back(std::min(ceil_div(std::max<int64_t>(-low[a], 0), pitch), extent));
    limit.push_back(std::max(extent - ceil_div(std::max<int64_t>(-high[a], 0), pitch), first[a]));
    new_low.push_back(low[a] + first[a] * pitch);
  }
  const Tensor kept = slice(x, first, limit, Dims(x.rank(), 1));
  if (kept.type().size() == 0) return broadcast(fill, shape);
  return add(*x.builder, Pad{new_low, interior}, {kept, fill}, {x.dtype(), shape});
}

Tensor dynamic_slice(Tensor x, std::span<const Tensor> starts, const Dims& shape) {
  Values operands = {x};
  const Starts window = window_starts(x, starts, shape, operands);
  return add(*x.builder, Gather{AffineMap::identity(x.rank()), window}, operands,
             {x.dtype(), shape});
}

Tensor dynamic_update_slice(Tensor x, Tensor update, std::span<const Tensor> starts) {
  Values operands = {x, update};
  const Starts window = window_starts(x, starts, update.shape(), operands);
  const Scatter scatter{AffineMap::identity(x.rank()), window, true, nullptr};
  return {x.builder, x.builder->add_tuple(scatter, operands, {{x.type()}})[0]};
}

Region combiner(Primitive op, DType dtype) {
  // Never destroyed, because another thread may be compiling while the process exits.
  static auto& made = *new std::array<std::array<Region, kDTypes.size()>, kPrimitives.size()>;
  const std::scoped_lock lock(combiners_mutex);
  Region& region = made[static_cast<size_t>(op)][static_cast<size_t>(dtype)];
  if (!region) {
    Builder builder;
    const Tensor a{&builder, builder.parameter({dtype, {}})};
    const Tensor b{&builder, builder.parameter({dtype, {}})};
    const Value result = apply(op, a, b);
    region = std::move(builder).finish({&result, 1});
  }
  return region;
}

Tensor reduce(Primitive op, Tensor x, Tensor initial, Dims axes) {
  std::ranges::sort(axes);
  const ArrayType type{x.dtype(), pick(x.shape(), other_axes(x.rank(), axes))};
  const Reduce reduction{axes, combiner(op, x.dtype()), true};
  return {x.builder, x.builder->add_tuple(reduction, {x, initial}, {&type, 1})[0]};
}

Tensor sum(Tensor x, const Dims& axes) {
  return reduce(Primitive::kAdd, x, zeros(*x.builder, {x.dtype(), {}}), axes);
}

Tensor dot(Tensor lhs, Tensor rhs, Dot axes, DType result) {
  const auto free_extents = [](Tensor x, const Dims& batch, const Dims& contracting) {
    const Dims used = join(batch, contracting);
    for (int64_t axis : used) require_axis(x, axis);
    return pick(x.shape(), other_axes(x.rank(), used));
  };
  const Dims rows = free_extents(lhs, axes.lhs_batch, axes.lhs_contracting);
  const Dims columns = free_extents(rhs, axes.rhs_batch, axes.rhs_contracting);
  const Dims shape = join(pick(lhs.shape(), axes.lhs_batch), join(rows, columns));
  return add(*lhs.builder, std::move(axes), {lhs, rhs}, {result, shape});
}

}  // namespace pronghorn::graph
