#include "graph/verifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace pronghorn::graph {
namespace {

using Types = std::span<const ArrayType>;

class Verifier {
 public:
  Verifier(const Function& function, const Node& node, Types results)
      : function_(function), node_(node), results_(results) {}

  void operator()(const Parameter&) const { expect_operands(0); }
  void operator()(const Result&) const { expect(false, "it is only made with its tuple"); }
  void operator()(const Library& op) const {
    expect(op.aliased_operands.size() <= results_.size(), "it has too many aliases");
    for (size_t i = 0; i < op.aliased_operands.size(); ++i) {
      const int64_t aliased = op.aliased_operands[i];
      if (aliased < 0) continue;
      expect(aliased < count() && operand(aliased).bytes() == results_[i].bytes(),
             "a result differs in size from the operand that it aliases");
    }
  }

  void operator()(const ScalarConstant& op) const {
    expect(result() == ArrayType{op.value.dtype, {}} && !is_complex(op.value.dtype),
           "it must be a real scalar");
  }

  void operator()(const Constant& op) const {
    expect(op.data.size() == result().bytes(), "its data has the wrong size");
  }

  void operator()(const Iota&) const {
    expect(result().rank() == 1 && (result().dtype == DType::kS32 || result().dtype == DType::kS64),
           "it must be an s32 or s64 vector");
  }

  void operator()(const Elementwise& op) const {
    const PrimitiveInfo& primitive = info(op.primitive);
    expect_operands(primitive.arity);
    const DType dtype = operand(count() - 1).dtype;
    expect((info(dtype).kind & primitive.kinds) != 0, "it does not take this element type");
    for (int64_t i = 0; i < count(); ++i) {
      const bool is_predicate = op.primitive == Primitive::kSelect && i == 0;
      expect(operand(i).dtype == (is_predicate ? DType::kBool : dtype), "element types differ");
      expect(operand(i).shape == result().shape, "shapes differ");
    }
    if (op.primitive == Primitive::kBitcast) {
      expect(bit_width(dtype) == bit_width(result().dtype), "widths differ");
    } else if (op.primitive != Primitive::kConvert) {
      expect(result().dtype == result_dtype(op.primitive, dtype), "the result's type is wrong");
    }
  }

  void operator()(const Barrier&) const {
    expect_operands(1);
    expect(operand(0) == result(), "types differ");
  }

  void operator()(const View& op) const {
    expect_operands(1);
    expect_same_dtypes(1);
    expect_within(op.map, {}, result().shape, operand(0).shape);
  }

  void operator()(const Reshape&) const {
    expect_operands(1);
    expect_same_dtypes(1);
    expect(operand(0).size() == result().size(), "sizes differ");
  }

  void operator()(const Gather& op) const {
    expect_operands(1 + std::ssize(op.starts.axes));
    expect_same_dtypes(1);
    expect_starts(1, result().shape);
    if (operand(0).size() > 0) expect_within(op.map, op.starts, result().shape, operand(0).shape);
  }

  void operator()(const Concatenate& op) const {
    expect_axes({op.axis}, result().rank());
    expect_same_dtypes(count());
    int64_t total = 0;
    for (int64_t i = 0; i < count(); ++i) {
      Dims shape = operand(i).shape;
      expect(shape.size() == result().shape.size(), "ranks differ");
      total += std::exchange(shape[op.axis], result().shape[op.axis]);
      expect(shape == result().shape, "shapes differ off the joined axis");
    }
    expect(total == result().shape[op.axis], "the result's extent is wrong");
  }

  void operator()(const Pad& op) const {
    expect_operands(2);
    expect_same_dtypes(2);
    const size_t rank = result().shape.size();
    expect(operand(1).rank() == 0 || operand(1) == result(),
           "the padding value has the wrong shape");
    expect(operand(0).shape.size() == rank && op.low.size() == rank && op.interior.size() == rank,
           "ranks differ");
    for (size_t a = 0; a < rank; ++a) {
      const int64_t extent = operand(0).shape[a];
      const int64_t end = op.low[a] + extent + std::max<int64_t>(extent - 1, 0) * op.interior[a];
      expect(op.low[a] >= 0 && op.interior[a] >= 0 && end <= result().shape[a],
             "an amount is negative");
    }
  }

  void operator()(const Dot& op) const {
    expect_operands(2);
    const Dims& lhs = operand(0).shape;
    const Dims& rhs = operand(1).shape;
    const Dims lhs_used = join(op.lhs_batch, op.lhs_contracting);
    const Dims rhs_used = join(op.rhs_batch, op.rhs_contracting);
    expect_axes(lhs_used, std::ssize(lhs));
    expect_axes(rhs_used, std::ssize(rhs));
    expect(op.lhs_batch.size() == op.rhs_batch.size() && pick(lhs, lhs_used) == pick(rhs, rhs_used),
           "batch or contracted extents differ");
    const Dims free = join(pick(lhs, other_axes(std::ssize(lhs), lhs_used)),
                           pick(rhs, other_axes(std::ssize(rhs), rhs_used)));
    expect(result().shape == join(pick(lhs, op.lhs_batch), free), "the result's shape is wrong");
  }

  void operator()(const Cumulative& op) const {
    expect_operands(1);
    expect_axes({op.axis}, result().rank());
    expect(operand(0) == result(), "types differ");
  }

  void operator()(const Scatter& op) const {
    const int64_t arrays = std::ssize(results_);
    expect(arrays > 0, "it has no results");
    expect_operands(2 * arrays + std::ssize(op.starts.axes));
    const Dims& updates = operand(arrays).shape;
    for (int64_t i = 0; i < arrays; ++i) {
      expect(operand(i) == results_[i] && operand(i).shape == result().shape, "types differ");
      expect(operand(arrays + i) == ArrayType{operand(i).dtype, updates}, "updates differ");
    }
    expect_starts(2 * arrays, updates);
    if (result().size() > 0) expect_within(op.map, op.starts, updates, result().shape);
    if (op.combiner) expect_combiner(*op.combiner);
  }

  void operator()(const Reduce& op) const {
    const int64_t arrays = std::ssize(results_);
    expect(arrays > 0, "it has no results");
    expect_operands(2 * arrays);
    const Dims& shape = operand(0).shape;
    expect_axes(op.axes, std::ssize(shape));
    expect(std::ranges::is_sorted(op.axes), "its axes are out of order");
    for (int64_t i = 0; i < arrays; ++i) {
      const DType dtype = results_[i].dtype;
      expect(operand(i) == ArrayType{dtype, shape}, "operands differ");
      expect(operand(arrays + i) == ArrayType{dtype, {}}, "an initial value's type is wrong");
      expect(results_[i].shape == pick(shape, other_axes(std::ssize(shape), op.axes)),
             "the result's shape is wrong");
    }
    expect_combiner(*op.combiner);
  }

  void operator()(const While& op) const {
    const std::vector<ArrayType> operands = operand_types(0);
    expect(results_.size() <= operands.size() &&
               std::equal(results_.begin(), results_.end(), operands.begin()),
           "results differ from operands");
    expect_region(*op.condition, operands, {{ArrayType{DType::kBool, {}}}});
    expect_region(*op.body, operands, results_);
  }

  void operator()(const Case& op) const {
    expect(count() > 0 && operand(0) == ArrayType{DType::kS32, {}}, "the index must be an s32");
    expect(!op.branches.empty(), "it has no branches");
    for (const Region& branch : op.branches) expect_region(*branch, operand_types(1), results_);
  }

  void operator()(const Call& op) const { expect_region(*op.callee, operand_types(0), results_); }

  void operator()(const Manual& op) const { expect_region(*op.body, operand_types(0), results_); }

  void operator()(const Annotation&) const { expect_operands(1); }
  void operator()(const Collective&) const { expect_operands(1); }

  void operator()(const Tiled& op) const {
    const auto tiles = [&](std::vector<ArrayType> types, const Dims& axes) {
      expect(types.size() == axes.size(), "it lacks an axis");
      for (size_t i = 0; i < types.size(); ++i) {
        if (axes[i] == Tiled::kWhole) continue;
        expect(types[i].shape[axes[i]] % op.count == 0, "tiles are uneven");
        types[i].shape[axes[i]] /= op.count;
      }
      return types;
    };
    expect_region(*op.body, tiles(operand_types(0), op.operand_axes),
                  tiles({results_.begin(), results_.end()}, op.result_axes));
  }

 private:
  int64_t count() const { return std::ssize(node_.operands); }
  const ArrayType& operand(int64_t i) const { return function_.type(node_.operands[i]); }
  const ArrayType& result() const { return results_[0]; }

  std::vector<ArrayType> operand_types(int64_t first) const {
    std::vector<ArrayType> types;
    for (int64_t i = first; i < count(); ++i) types.push_back(operand(i));
    return types;
  }

  void expect(bool condition, std::string_view problem) const {
    if (!condition) reject(problem);
  }

  [[noreturn]] void reject(std::string_view problem) const {
    const auto list = [](Types types) {
      std::vector<std::string> names;
      for (const ArrayType& type : types) names.push_back(to_string(type));
      return fmt::format("({})", fmt::join(names, ", "));
    };
    fail(Code::kInvalidArgument, "invalid {} {} -> {}: {}", op_name(node_.op),
         list(operand_types(0)), list(results_), problem);
  }

  void expect_operands(int64_t wanted) const {
    expect(count() == wanted, "it has the wrong number of operands");
  }

  void expect_same_dtypes(int64_t leading) const {
    for (int64_t i = 0; i < leading; ++i) {
      expect(operand(i).dtype == result().dtype, "element types differ");
    }
  }

  void expect_axes(const Dims& axes, int64_t rank) const {
    expect(std::ssize(other_axes(rank, axes)) + std::ssize(axes) == rank,
           "an axis is repeated or out of range");
  }

  void expect_starts(int64_t first, const Dims& shape) const {
    for (int64_t i = first; i < count(); ++i) {
      expect(is_integer(operand(i).dtype) && operand(i).shape == shape, "a start's type is wrong");
    }
  }

  // This is what keeps generated code inside its buffers.
  void expect_within(const AffineMap& map, const Starts& starts, const Dims& shape,
                     const Dims& source) const {
    const int64_t rank = std::ssize(source);
    expect(map.offsets.size() == source.size() && map.axes.size() == shape.size() &&
               map.steps.size() == shape.size() && starts.limits.size() == starts.axes.size(),
           "ranks differ");
    expect_axes(starts.axes, rank);
    for (int64_t axis : map.axes) expect(axis >= -1 && axis < rank, "an axis is out of range");
    if (product(shape) == 0) return;
    for (int64_t a = 0; a < rank; ++a) {
      auto [least, greatest] = map.reach(a, shape);
      for (size_t j = 0; j < starts.axes.size(); ++j) {
        expect(starts.limits[j] >= 0, "the window is larger than the array");
        if (starts.axes[j] == a) greatest += starts.limits[j];
      }
      expect(least >= 0 && greatest < source[a], "it reaches outside the array");
    }
  }

  void expect_region(const Function& region, Types parameters, Types results) const {
    const auto type = [&](Value value) -> const ArrayType& { return region.type(value); };
    expect(std::ranges::equal(region.parameters, parameters, {}, type),
           "a region's parameters have the wrong types");
    expect(std::ranges::equal(region.results, results, {}, type),
           "a region's results have the wrong types");
  }

  void expect_combiner(const Function& combiner) const {
    std::vector<ArrayType> scalars;
    scalars.reserve(2 * results_.size());
    for (size_t i = 0; i < 2 * results_.size(); ++i) {
      scalars.push_back({results_[i % results_.size()].dtype, {}});
    }
    expect_region(combiner, scalars, Types(scalars).first(results_.size()));
  }

  const Function& function_;
  const Node& node_;
  Types results_;
};

}  // namespace

void verify(const Function& function, const Node& node, std::span<const ArrayType> results) {
  for (Value operand : node.operands) {
    PRONGHORN_CHECK(operand < function.size() && !is_tuple(function[operand].op));
  }
  for (const ArrayType& type : results) {
    for (int64_t extent : type.shape) require(extent >= 0, "an array has the extent {}", extent);
  }
  std::visit(Verifier(function, node, results), node.op);
}

}  // namespace pronghorn::graph
