#include "graph/printer.h"

#include <fmt/format.h>

#include <array>

#include "base/hash_map.h"
#include "base/overloaded.h"
#include "graph/devices.h"

namespace pronghorn::graph {
namespace {

std::string list(const Dims& dims) { return pronghorn::to_string(dims); }

std::string describe(const Starts& starts) {
  return starts.axes.empty() ? ""
                             : fmt::format(" on {} to {}", list(starts.axes), list(starts.limits));
}

std::string attributes(const Op& op) {
  return std::visit(
      Overloaded{
          [](const Parameter& p) { return std::to_string(p.index); },
          [](const Result& r) { return std::to_string(r.index); },
          [](const ScalarConstant& c) { return to_string(c.value); },
          [](const View& v) { return to_string(v.map); },
          [](const Gather& g) { return to_string(g.map) + describe(g.starts); },
          [](const Scatter& s) {
            return to_string(s.map) + describe(s.starts) + (s.clamps ? " clamps" : " drops");
          },
          [](const Concatenate& c) { return fmt::format("axis {}", c.axis); },
          [](const Pad& p) {
            return fmt::format("low {} interior {}", list(p.low), list(p.interior));
          },
          [](const Dot& d) {
            return fmt::format("batch {}{} contracting {}{}", list(d.lhs_batch), list(d.rhs_batch),
                               list(d.lhs_contracting), list(d.rhs_contracting));
          },
          [](const Cumulative& c) {
            return fmt::format("{} axis {}{}", info(c.primitive).name, c.axis,
                               c.reverse ? " reverse" : "");
          },
          [](const Reduce& r) { return list(r.axes) + (r.reorderable ? "" : " ordered"); },
          [](const Library& l) { return routine_name(*l.spec); },
          [](const Annotation& a) { return to_string(*a.note); },
          [](const Collective& c) { return to_string(*c.spec); },
          [](const Tiled& t) {
            return fmt::format("{} along {} -> {}", t.count, list(t.operand_axes),
                               list(t.result_axes));
          },
          [](const auto&) { return std::string(); },
      },
      op);
}

class Printer {
 public:
  std::string print(const Function& main) {
    number(main);
    for (size_t i = 0; i < pending_.size(); ++i) print_function(i, *pending_[i]);
    return std::move(text_);
  }

 private:
  size_t number(const Function& function) {
    const auto [entry, is_new] = numbers_.try_emplace(&function, pending_.size());
    if (is_new) pending_.push_back(&function);
    return entry->second;
  }

  void print_function(size_t index, const Function& function) {
    text_ += fmt::format("@{} {{\n", index);
    for (Value value = 0; value < function.size(); ++value) {
      const Node& node = function[value];
      const std::string type = is_tuple(node.op) ? "tuple" : to_string(node.type);
      text_ += fmt::format("  %{}: {} = {}", value, type, op_name(node.op));
      if (!node.operands.empty()) text_ += fmt::format(" %{}", fmt::join(node.operands, ", %"));
      if (const std::string details = attributes(node.op); !details.empty()) text_ += " " + details;
      for (const Region& region : regions(node.op)) text_ += fmt::format(" @{}", number(*region));
      text_ += '\n';
    }
    text_ += fmt::format("  return {}{}\n}}\n", function.results.empty() ? "" : "%",
                         fmt::join(function.results, ", %"));
  }

  std::string text_;
  std::vector<const Function*> pending_;
  HashMap<const Function*, size_t> numbers_;
};

}  // namespace

std::string to_string(const Function& function) { return Printer().print(function); }

std::string routine_name(const runtime::RoutineSpec& spec) {
  static constexpr std::array kMatrixNames = {"cholesky", "lu", "triangular_solve"};
  using namespace runtime;
  return std::visit(Overloaded{
                        [](const SortSpec&) -> std::string { return "sort"; },
                        [](const TopKSpec&) -> std::string { return "top_k"; },
                        [](const FftSpec&) -> std::string { return "fft"; },
                        [](const ContractionSpec&) -> std::string { return "contraction"; },
                        [](const LinearAlgebraSpec& s) -> std::string {
                          return kMatrixNames[static_cast<size_t>(s.kind)];
                        },
                        [](const ForeignSpec& s) { return s.target; },
                        [](const ExchangeSpec&) -> std::string { return "exchange"; },
                        [](const DeviceIndexSpec&) -> std::string { return "device_index"; },
                    },
                    spec);
}

}  // namespace pronghorn::graph
