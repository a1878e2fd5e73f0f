#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "base/primitive.h"
#include "base/shape.h"
#include "base/signature.h"
#include "base/source_location.h"
#include "graph/affine_map.h"
#include "runtime/routine_spec.h"

// The tensor IR: a function is an array of nodes in which operands come before their users.
namespace pronghorn::graph {

// A node's position in its function.
using Value = uint32_t;
using Values = absl::InlinedVector<Value, 4>;

struct Function;
// Regions are immutable and closed: what one uses from outside is passed as a parameter.
using Region = std::shared_ptr<const Function>;

// Defined in graph/devices.h, since only the reader and the sharding stage look inside them.
struct BoundarySharding;
struct CallSharding;
struct CollectiveSpec;
struct ShardingNote;

// Each op is a struct of its attributes. One whose kIsTuple is true has several results, which
// Result nodes pick out.

struct Parameter {
  int64_t index = 0;
  bool operator==(const Parameter&) const = default;
};

// Rank 0 and real. A splat is a view of one.
struct ScalarConstant {
  Scalar value;
  bool is_arbitrary = false;  // it will never be read, so need not be written
  bool operator==(const ScalarConstant&) const = default;
};

// Dense and row-major.
struct Constant {
  Bytes data;
  bool operator==(const Constant&) const = default;
};

// Rank 1, s32 or s64: 0, 1, 2, ...
struct Iota {
  bool operator==(const Iota&) const = default;
};

// Operands of one shape.
struct Elementwise {
  Primitive primitive = Primitive::kAdd;
  bool operator==(const Elementwise&) const = default;
};

// The identity, which no rewrite sees through or merges with another.
struct Barrier {
  bool copies = false;  // whether the result is held in row-major memory of its own
  bool operator==(const Barrier&) const = default;
};

// result[i] = operand[map(i)]: broadcast, transpose, slice, reverse and sliding windows.
struct View {
  AffineMap map;
  bool operator==(const View&) const = default;
};

struct Reshape {
  bool operator==(const Reshape&) const = default;
};

// Where data moves an index: start j is added to axis axes[j], and is valid in [0, limits[j]].
struct Starts {
  Dims axes;
  Dims limits;
  bool are_valid = false;  // proven, so that they need no clamp
  bool operator==(const Starts&) const = default;
};

// (operand, starts...), with integer starts of the result's shape:
// result[i] = operand[map(i) + clamped starts[i]]. A dynamic slice has broadcast starts.
struct Gather {
  AffineMap map;
  Starts starts;
  bool operator==(const Gather&) const = default;
};

struct Concatenate {
  int64_t axis = 0;
  bool operator==(const Concatenate&) const = default;
};

// (operand, fill), where the fill is a scalar or has the result's shape. No amount is negative; the
// result's shape gives the high ones.
struct Pad {
  Dims low;
  Dims interior;
  bool operator==(const Pad&) const = default;
};

// Sums over `contracting` of products. The result's axes are batch, lhs's others, rhs's others.
// Products and sums are in the result's type, to which the operands are converted.
struct Dot {
  Dims lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;
  bool operator==(const Dot&) const = default;
};

// The inclusive running add, mul, min or max along an axis.
struct Cumulative {
  Primitive primitive = Primitive::kAdd;
  int64_t axis = 0;
  bool reverse = false;
  bool operator==(const Cumulative&) const = default;
};

// (operands..., updates..., starts...), with starts of the updates' shape. In row-major order of
// i, the elements at map(i) + starts[i] become combiner(those elements..., updates[i]...), or the
// updates if there is no combiner. A dynamic update has broadcast starts, and clamps.
struct Scatter {
  static constexpr bool kIsTuple = true;
  AffineMap map;
  Starts starts;
  bool clamps = false;  // or else drops an update that has an invalid start
  Region combiner;
  bool operator==(const Scatter&) const = default;
};

// (operands..., scalar initial values...), with combiner(accumulators..., elements...).
struct Reduce {
  static constexpr bool kIsTuple = true;
  Dims axes;  // ascending
  Region combiner;
  // The combiner is commutative, and either one primitive or indifferent to meeting the initial
  // values again (as argmax is). Otherwise elements are taken in row-major order.
  bool reorderable = false;
  bool operator==(const Reduce&) const = default;
};

// Precompiled work on dense row-major arrays: sort, top-k, FFT or a foreign call.
struct Library {
  static constexpr bool kIsTuple = true;
  std::shared_ptr<const runtime::RoutineSpec> spec;
  // For each result, the operand whose value it holds on entry, or -1.
  Dims aliased_operands;
  // Leading axes, shared by all operands and results, along which the work is independent.
  int64_t batch_rank = 0;
  // Such a call always runs, in program order with others of its kind.
  bool has_effects = false;
  // How a foreign call is divided between devices; null if each makes the whole call.
  std::shared_ptr<const CallSharding> sharding;
  bool operator==(const Library&) const = default;
};

// (carried..., invariant...). Both regions take all of those, and the body gives the next carried.
struct While {
  static constexpr bool kIsTuple = true;
  Region condition;
  Region body;
  int64_t trips = 0;  // if known
  bool operator==(const While&) const = default;
};

// (s32 index, arguments...). An index out of range takes the last branch.
struct Case {
  static constexpr bool kIsTuple = true;
  std::vector<Region> branches;
  bool operator==(const Case&) const = default;
};

struct Call {
  static constexpr bool kIsTuple = true;
  Region callee;
  bool operator==(const Call&) const = default;
};

// Runs the body on each of `count` equal slices, in any order and at once. An operand is sliced
// along its axis, or passed whole if that is kWhole; results are concatenated along theirs.
struct Tiled {
  static constexpr bool kIsTuple = true;
  static constexpr int64_t kWhole = -1;
  Region body;
  int64_t count = 1;
  Dims operand_axes;
  Dims result_axes;
  bool operator==(const Tiled&) const = default;
};

// The next three ops speak of several devices. The sharding stage replaces them with others.

// Its operand, with a statement of how devices share it.
struct Annotation {
  std::shared_ptr<const ShardingNote> note;
  bool is_kept = false;  // even if nothing uses its result
  bool operator==(const Annotation&) const = default;
};

// A call in which the devices along some axes of the mesh each have arrays of their own.
struct Manual {
  static constexpr bool kIsTuple = true;
  Region body;
  uint32_t mesh_axes = 0;  // a bit for each
  bool operator==(const Manual&) const = default;
};

// Combines or moves one array between devices.
struct Collective {
  std::shared_ptr<const CollectiveSpec> spec;
  bool operator==(const Collective&) const = default;
};

// One result of its operand, a tuple op.
struct Result {
  int64_t index = 0;
  bool operator==(const Result&) const = default;
};

using Op = std::variant<Parameter, ScalarConstant, Constant, Iota, Elementwise, Barrier, View,
                        Reshape, Gather, Concatenate, Pad, Dot, Cumulative, Scatter, Reduce,
                        Library, While, Case, Call, Tiled, Annotation, Manual, Collective, Result>;

// The user's source line, as an index into Module::locations; 0 if unknown.
using Location = uint32_t;

struct Node {
  Op op;
  Values operands;
  ArrayType type;  // unused by a tuple op, whose Result nodes follow it directly, in order
  uint32_t result_count = 0;  // of a tuple op
  Location location = 0;

  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(op);
  }
  template <typename T>
  const T* get_if() const {
    return std::get_if<T>(&op);
  }
  template <typename T>
  const T& as() const {
    return std::get<T>(op);
  }
  bool is(Primitive primitive) const {
    return is<Elementwise>() && as<Elementwise>().primitive == primitive;
  }
};

struct Function {
  std::vector<Node> nodes;
  Values parameters;
  Values results;
  bool has_effects = false;

  const Node& operator[](Value value) const { return nodes[value]; }
  const ArrayType& type(Value value) const { return nodes[value].type; }
  Value size() const { return static_cast<Value>(nodes.size()); }
};

struct Module {
  // Its parameters and results hold the bytes of the signature's, as row-major arrays.
  Region main;
  Signature signature;
  std::vector<SourceLocation> locations = {{}};
  // Until the sharding stage, in a program of several partitions, whose arrays are whole till then.
  std::shared_ptr<const BoundarySharding> sharding;
};

std::string_view op_name(const Op& op);
bool is_tuple(const Op& op);
bool has_effects(const Op& op);

// The op's regions, for reading or replacing.
absl::InlinedVector<Region*, 2> regions(Op& op);
absl::InlinedVector<Region, 2> regions(const Op& op);

// Result `index` of the tuple op `tuple`.
inline Value result_of(Value tuple, int64_t index) { return tuple + 1 + static_cast<Value>(index); }

// What the node makes: itself, or the first result of a tuple op.
inline Value first_result(const Function& function, Value value) {
  return is_tuple(function[value].op) ? result_of(value, 0) : value;
}

// How often each value is an operand or a result of the function.
std::vector<uint32_t> count_uses(const Function& function);

// The constant that fills `value`, if one does.
std::optional<Scalar> splat_value(const Function& function, Value value);

bool is_arbitrary(const Function& function, Value value);

// The primitive, if `combiner` is just that applied to its two parameters.
std::optional<Primitive> single_primitive(const Function& combiner);

}  // namespace pronghorn::graph
