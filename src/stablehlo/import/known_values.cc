#include "stablehlo/import/known_values.h"

#include <cstring>

#include "base/error.h"
#include "base/hash_map.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

using namespace graph;

Dims index_of(int64_t position, const Dims& shape) {
  Dims index = row_major_strides(shape);
  for (size_t a = 0; a < index.size(); ++a) index[a] = position / index[a] % shape[a];
  return index;
}

int64_t position_of(const Dims& index, const Dims& shape) {
  int64_t position = 0;
  for (size_t a = 0; a < index.size(); ++a) position = position * shape[a] + index[a];
  return position;
}

// Far above what shape arithmetic takes. Past either, a value counts as unknown.
struct Budget {
  int depth = 128;
  int64_t elements = kMaxLeaves;
};

// Follows one element back through the nodes that shape arithmetic is made of.
class Evaluator {
 public:
  Evaluator(const Function& function, Budget& budget) : function_(function), budget_(budget) {}

  std::optional<Scalar> element(Value value, int64_t position) {
    const std::pair key(value, position);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    if (budget_.depth == 0 || --budget_.elements < 0) return std::nullopt;
    --budget_.depth;
    const std::optional<Scalar> result = evaluate(function_[value], position);
    ++budget_.depth;
    return known_[key] = result;
  }

 private:
  std::optional<Scalar> evaluate(const Node& node, int64_t position) {
    const DType dtype = node.type.dtype;
    if (is_complex(dtype)) return std::nullopt;
    if (const auto* constant = node.get_if<ScalarConstant>()) return constant->value;
    if (const auto* constant = node.get_if<Constant>()) {
      Scalar value = {dtype, 0};
      std::memcpy(&value.bits, constant->data.data() + position * byte_width(dtype),
                  byte_width(dtype));
      return value;
    }
    if (node.is<Result>()) return returned(node, position);
    if (const auto* parameter = node.get_if<Parameter>(); parameter && caller_ != nullptr) {
      return caller_->element(call_->operands[parameter->index], position);
    }
    if (node.is<Iota>()) return Scalar::of_int(dtype, position);
    if (node.is<Reshape>()) return element(node.operands[0], position);
    if (node.is<View>()) return viewed(node, index_of(position, node.type.shape));
    if (node.is<Concatenate>()) return concatenated(node, index_of(position, node.type.shape));
    if (!node.is<Elementwise>()) return std::nullopt;
    absl::InlinedVector<Scalar, 3> operands;
    for (Value operand : node.operands) {
      const std::optional<Scalar> known = element(operand, position);
      if (!known) return std::nullopt;
      operands.push_back(*known);
    }
    return fold(node.as<Elementwise>().primitive, dtype, operands);
  }

  std::optional<Scalar> returned(const Node& result, int64_t position) {
    const Node& call = function_[result.operands[0]];
    if (!call.is<Call>()) return std::nullopt;
    const Function& callee = *call.as<Call>().callee;
    Evaluator inner(callee, budget_);
    inner.caller_ = this;
    inner.call_ = &call;
    return inner.element(callee.results[result.as<Result>().index], position);
  }

  std::optional<Scalar> viewed(const Node& node, const Dims& index) {
    const AffineMap& map = node.as<View>().map;
    Dims source = map.offsets;
    for (size_t a = 0; a < index.size(); ++a) {
      if (map.axes[a] != AffineMap::kBroadcast) source[map.axes[a]] += map.steps[a] * index[a];
    }
    return element(node.operands[0], position_of(source, function_.type(node.operands[0]).shape));
  }

  std::optional<Scalar> concatenated(const Node& node, Dims index) {
    const int64_t axis = node.as<Concatenate>().axis;
    for (Value piece : node.operands) {
      const Dims& shape = function_.type(piece).shape;
      if (index[axis] < shape[axis]) return element(piece, position_of(index, shape));
      index[axis] -= shape[axis];
    }
    PRONGHORN_UNREACHABLE();
  }

  const Function& function_;
  Budget& budget_;
  HashMap<std::pair<Value, int64_t>, std::optional<Scalar>> known_;
  Evaluator* caller_ = nullptr;
  const Node* call_ = nullptr;  // in the caller
};

}  // namespace

std::optional<Dims> known_integers(Tensor x) {
  const ArrayType type = x.type();
  require(is_integer(type.dtype) && type.size() <= 2 * kMaxRank,
          "{} is not a short array of integers", to_string(type));
  Budget budget;
  Evaluator evaluator(x.builder->function(), budget);
  Dims values;
  for (int64_t i = 0; i < type.size(); ++i) {
    const std::optional<Scalar> element = evaluator.element(x, i);
    if (!element) return std::nullopt;
    values.push_back(element->to_int());
    require(values.back() >= -kMaxElements && values.back() <= kMaxElements, "{} is too large",
            values.back());
  }
  return values;
}

Dims required_integers(Tensor x, int64_t count, std::string_view what) {
  require(x.type().size() == count, "it has {} {}, not {}", x.type().size(), what, count);
  std::optional<Dims> values = known_integers(x);
  if (!values) fail(Code::kUnimplemented, "its {} cannot be worked out when compiling", what);
  return *std::move(values);
}

}  // namespace pronghorn::stablehlo
