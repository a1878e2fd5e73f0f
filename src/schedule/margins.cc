#include "schedule/margins.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;

// Enough for a stencil of seven points along a row.
constexpr int64_t kWidestMargin = 3;
// A column of a margin takes as long as a vector of the middle. With rows this many times longer
// than the margin, that is less than the copy which it spares.
constexpr int64_t kRowPerMargin = 32;
// Each column is another copy of the body, and this many instructions take as long to compile as
// the kernels of the copy would.
constexpr int64_t kInstructionsPerSide = 200;

std::optional<Margins> find_margins(const Function& function, const Node& node) {
  const int64_t last = node.type.rank() - 1;
  const auto width = [&](Value operand) { return function.type(operand).shape[last]; };
  if (const auto* pad = node.get_if<Pad>()) {
    const bool is_plain = function.type(node.operands[1]).rank() == 0 &&
                          std::ranges::count(pad->interior, 0) == node.type.rank();
    if (!is_plain) return std::nullopt;
    return Margins{pad->low[last],
                   node.type.shape[last] - pad->low[last] - width(node.operands[0])};
  }
  if (node.as<Concatenate>().axis != last) return std::nullopt;
  const auto* middle = std::ranges::max_element(node.operands, {}, width);
  Margins margins;
  for (const Value& piece : node.operands) {
    if (&piece != middle) (&piece < middle ? margins.low : margins.high) += width(piece);
  }
  return margins;
}

}  // namespace

std::optional<Margins> margins_of(const Function& function, const Node& node) {
  if ((!node.is<Pad>() && !node.is<Concatenate>()) || node.type.rank() == 0) return std::nullopt;
  const std::optional<Margins> margins = find_margins(function, node);
  const bool is_thin =
      margins && margins->widest() <= kWidestMargin &&
      node.type.shape.back() >= kRowPerMargin * std::max<int64_t>(margins->widest(), 1);
  return is_thin ? margins : std::nullopt;
}

int64_t affordable_margin(int64_t instructions) {
  return kInstructionsPerSide / std::max<int64_t>(instructions, 1);
}

bool keeps_rows(const Function& function, const Node& node) {
  const auto* gather = node.get_if<Gather>();
  if (gather == nullptr && !node.is<View>()) return false;
  const AffineMap& map = gather != nullptr ? gather->map : node.as<View>().map;
  const auto row_axis = [](const Dims& shape) {
    int64_t axis = std::ssize(shape) - 1;
    while (axis >= 0 && shape[axis] == 1) --axis;
    return axis;
  };
  const int64_t row = row_axis(node.type.shape);
  const int64_t source_row = row_axis(function.type(node.operands[0]).shape);
  return row >= 0 && map.axes[row] == source_row && map.steps[row] == 1 &&
         std::ranges::count(map.axes, source_row) == 1 &&
         (gather == nullptr || !contains(gather->starts.axes, source_row));
}

}  // namespace pronghorn::schedule
