#include "transform/capture.h"

#include <algorithm>

namespace pronghorn::transform {
namespace {

using namespace graph;

// Inside a region, the elements of such a constant can fold into the code that reads them.
constexpr int64_t kSmallConstantBytes = 256;
// A smaller array stays in cache, where loading it beats even one instruction.
constexpr int64_t kLargeArray = 16384;

bool is_expanding_view(const Function& function, const Node& node) {
  return node.is<View>() && node.type.size() >= function.type(node.operands[0]).size() &&
         !node.as<View>().map.is_injective(node.type.shape);
}

// Whether a view's last axis is not its source's last.
bool is_strided_view(const Function& function, const Node& node) {
  if (!node.is<View>() || node.type.size() == 1) return false;
  const AffineMap& map = node.as<View>().map;
  const Dims strides = row_major_strides(function.type(node.operands[0]).shape);
  size_t last = map.axes.size() - 1;
  while (node.type.shape[last] == 1) --last;
  return map.steps[last] != 0 && map.steps[last] * strides[map.axes[last]] != 1;
}

}  // namespace

size_t Capture::add_parameter(Value operand, const ArrayType& type) {
  for (Builder& builder : inner_) builder.parameter(type);
  operands_.push_back(operand);
  return operands_.size() - 1;
}

bool Capture::is_made_inside(Value value) const {
  const Function& function = outer_.function();
  const Node& node = function[value];
  if (node.is<ScalarConstant>() || node.is<Iota>() || is_expanding_view(function, node))
    return true;
  if (node.is<Constant>()) return node.type.bytes() <= kSmallConstantBytes;
  if (node.is<View>()) return splat_value(function, value).has_value();
  return node.is<Elementwise>() && node.type.size() >= kLargeArray &&
         info(node.as<Elementwise>().primitive).cost <= 2 &&
         std::ranges::all_of(node.operands, [&](Value operand) {
           return is_expanding_view(function, function[operand]);
         });
}

Value Capture::import(size_t region, Value value) {
  if (const auto known = known_[region].find(value); known != known_[region].end())
    return known->second;
  if (is_made_inside(value)) {
    Node node = outer_.node(value);
    for (Value& operand : node.operands) operand = import(region, operand);
    return known_[region][value] = inner_[region].add(node.op, node.operands, node.type);
  }
  if (!captured_.contains(value)) {
    const bool rearranges = repeats_ && is_strided_view(outer_.function(), outer_.node(value));
    const Value passed = rearranges ? stored_copy({&outer_, value}).value : value;
    captured_[value] = add_parameter(passed, outer_.type(value));
  }
  return parameter(region, captured_[value]);
}

}  // namespace pronghorn::transform
