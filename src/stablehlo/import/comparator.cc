#include "stablehlo/import/comparator.h"

#include <algorithm>
#include <cmath>

#include "stablehlo/import/float_bits.h"
#include "stablehlo/import/scalar_function.h"

namespace pronghorn::stablehlo {
namespace {

using enum Primitive;
using graph::Node;
using graph::Value;

// Which of the two compared elements a value depends on.
enum Side : uint8_t { kLeft = 1, kRight = 2 };

// The comparator is rebuilt with one element for both sides. The builder merges equal nodes, so two
// values are the same function of their sides exactly when they then become one.
class KeyFinder {
 public:
  explicit KeyFinder(const graph::Function& comparator)
      : comparator_(comparator), sides_(comparator.size()), merged_(comparator.size()) {
    Value element = 0;
    for (size_t i = 0; i < comparator.parameters.size(); ++i) {
      const Value parameter = comparator.parameters[i];
      if (i % 2 == 0) element = builder_.parameter(comparator.type(parameter));
      sides_[parameter] = i % 2 == 0 ? kLeft : kRight;
      merged_[parameter] = element;
    }
    for (Value value = 0; value < comparator.size(); ++value) {
      const Node& node = comparator[value];
      if (node.is<graph::Parameter>()) continue;
      graph::Values operands;
      for (Value operand : node.operands) {
        sides_[value] |= sides_[operand];
        operands.push_back(merged_[operand]);
      }
      merged_[value] = builder_.add(node.op, operands, node.type);
    }
  }

  std::optional<SortKeys> find() && {
    std::optional<Value> rest = comparator_.results[0];
    while (rest && !comparator_[*rest].is(kLt)) rest = split_first_key(*rest);
    if (!rest || !add_key(comparator_[*rest])) return std::nullopt;
    return SortKeys{std::move(builder_).finish(keys_), std::move(orders_)};
  }

 private:
  // For `(a < b) | ((a == b) & rest)`, records the key and returns `rest`.
  std::optional<Value> split_first_key(Value value) {
    if (!comparator_[value].is(kOr)) return std::nullopt;
    const graph::Values& either = comparator_[value].operands;
    for (int first : {0, 1}) {
      const Node& less = comparator_[either[first]];
      const Node& otherwise = comparator_[either[1 - first]];
      if (!less.is(kLt) || !otherwise.is(kAnd)) continue;
      for (int second : {0, 1}) {
        const Node& tie = comparator_[otherwise.operands[second]];
        if (tie.is(kEq) && std::ranges::is_permutation(tie.operands, less.operands)) {
          return add_key(less) ? std::optional(otherwise.operands[1 - second]) : std::nullopt;
        }
      }
    }
    return std::nullopt;
  }

  bool add_key(const Node& less) {
    const Value a = less.operands[0];
    const Value b = less.operands[1];
    const bool descending = sides_[a] == kRight && sides_[b] == kLeft;
    const bool ascending = sides_[a] == kLeft && sides_[b] == kRight;
    if ((!ascending && !descending) || merged_[a] != merged_[b]) return false;
    const Tensor key = natural_key({&builder_, merged_[a]});
    if (is_complex(key.dtype())) return false;
    keys_.push_back(widened(key));
    orders_.push_back({.order = runtime::SortSpec::Order::kNatural, .descending = descending});
    return true;
  }

  // JAX makes zeros and NaNs canonical and then uses the total order, which is the natural order of
  // the floats that it started from.
  Tensor natural_key(Tensor key) {
    const auto inside = [&](Tensor x, int operand) {
      return Tensor{&builder_, builder_.node(x).operands[operand]};
    };
    Tensor canonical = key;
    while (builder_.node(canonical).is(kXor) || builder_.node(canonical).is(kBitcast) ||
           builder_.node(canonical).is(kConvert)) {
      canonical = inside(canonical, 0);
    }
    if (!is_float(canonical.dtype()) || !builder_.node(canonical).is(kSelect) ||
        total_order_key(canonical).value != key.value) {
      return key;
    }
    const Tensor nan = inside(canonical, 1);
    const Tensor zeroed = inside(canonical, 2);
    if (!builder_.node(zeroed).is(kSelect)) return key;
    const Tensor x = inside(zeroed, 2);
    const Tensor zero = zeros(builder_, x.type());
    const Tensor expected = select(not_equal(x, x), nan, select(equal(x, zero), zero, x));
    return expected.value == canonical.value && is_positive_nan(nan) ? x : key;
  }

  bool is_positive_nan(Tensor x) const {
    const std::optional<Scalar> value = splat_value(builder_.function(), x);
    return value && std::isnan(value->to_double()) && !std::signbit(value->to_double());
  }

  const graph::Function& comparator_;
  Builder builder_;
  std::vector<uint8_t> sides_;
  std::vector<Value> merged_;
  graph::Values keys_;
  std::vector<runtime::SortSpec::Key> orders_;
};

}  // namespace

std::optional<SortKeys> recognise_keys(const graph::Function& comparator) {
  return is_elementwise(comparator) ? KeyFinder(comparator).find() : std::nullopt;
}

}  // namespace pronghorn::stablehlo
