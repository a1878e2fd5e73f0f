#include "schedule/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/overloaded.h"
#include "graph/printer.h"

namespace pronghorn::schedule {
namespace {

using Description = runtime::SourceMap::Step;
using loops::Nest;
using Kind = Nest::Expression::Kind;

// Only to rank routines beside nests that were never sampled.
constexpr double kFlopsPerCycle = 32;
constexpr double kBytesPerCycle = 8;

// An elementary function counts as one operation, however many instructions it takes.
int flops_of(Primitive op, DType dtype) {
  if (!is_float(dtype) || is_cast(op) || op == Primitive::kSelect) return 0;
  return op == Primitive::kFma || op == Primitive::kMulAdd ? 2 : 1;
}

int64_t flops_per_point(const Nest& nest) {
  int64_t flops = 0;
  for (const Nest::Expression& e : nest.expressions) {
    if (e.kind == Kind::kPrimitive || e.kind == Kind::kRunning) {
      flops += flops_of(e.primitive, e.dtype);
    }
  }
  for (const Nest::Output& output : nest.outputs) {
    if (!output.combiner) continue;
    for (const graph::Node& node : output.combiner->nodes) {
      const auto* op = node.get_if<graph::Elementwise>();
      if (op != nullptr) flops += flops_of(op->primitive, node.type.dtype);
    }
  }
  return flops;
}

// At most how many elements an access at this offset reaches.
int64_t reach(const Nest& nest, const loops::Index& offset) {
  int64_t elements = 1;
  for (const loops::Index::Term& term : offset.terms) {
    const auto axis = std::ranges::find(nest.axes, term.atom, &Nest::Axis::variable);
    if (axis == nest.axes.end()) return nest.points();
    elements *= axis->extent;
  }
  return elements;
}

// Each element counts once, however often it is read.
int64_t bytes_touched(const Nest& nest) {
  std::vector<int64_t> elements(nest.arrays.size());
  for (const Nest::Expression& e : nest.expressions) {
    if (e.kind == Kind::kLoad) elements[e.array] += reach(nest, e.index);
  }
  for (const Nest::Output& output : nest.outputs) {
    for (const Nest::Target& target : output.targets) {
      elements[target.array] += reach(nest, target.offset);
    }
  }
  int64_t bytes = 0;
  for (size_t i = 0; i < elements.size(); ++i) {
    bytes += std::min(elements[i], nest.arrays[i].size) * byte_width(nest.arrays[i].dtype);
  }
  return bytes;
}

// The line of its costliest operation, or else of its first output.
graph::Location main_location(const Nest& nest) {
  graph::Location location = nest.outputs.empty() ? 0 : nest.outputs[0].location;
  int cost_to_beat = location == 0 ? -1 : 2;
  for (const Nest::Expression& e : nest.expressions) {
    const int cost = e.kind == Kind::kPrimitive ? info(e.primitive).cost : 0;
    if (e.location == 0 || cost <= cost_to_beat) continue;
    location = e.location;
    cost_to_beat = cost;
  }
  return location;
}

std::vector<graph::Location> all_locations(const Nest& nest) {
  std::vector<graph::Location> locations;
  locations.reserve(nest.expressions.size());
  for (const Nest::Expression& e : nest.expressions) locations.push_back(e.location);
  std::ranges::sort(locations);
  return {locations.begin(), std::ranges::unique(locations).begin()};
}

Description describe_nest(const Nest& nest) {
  std::string label = summary(nest);
  return {.label = nest.axes.empty() ? "scalar" + label : std::move(label),
          .location = main_location(nest),
          .flops = static_cast<double>(flops_per_point(nest)) * static_cast<double>(nest.points()),
          .bytes = static_cast<double>(bytes_touched(nest)),
          .fused_locations = all_locations(nest)};
}

Description describe_product(const runtime::ContractionSpec& spec) {
  const auto extent = [](const std::vector<runtime::ContractionSpec::Axis>& axes) {
    int64_t points = 1;
    for (const auto& axis : axes) points *= axis.extent;
    return points;
  };
  const auto [batch, m, n, k] =
      std::array{extent(spec.batch), extent(spec.m), extent(spec.n), extent(spec.k)};
  return {.label = fmt::format("{}{}x{}x{}r:matmul", batch > 1 ? fmt::format("{}x", batch) : "", m,
                               n, k),
          .flops = 2 * static_cast<double>(batch * m * n) * static_cast<double>(k)};
}

// By the usual count, of 5 n log n for a complex transform and half that for a real one.
double flops_of(const runtime::FftSpec& spec, const runtime::CallTable::RoutineCall& call) {
  using enum runtime::FftSpec::Kind;
  const ArrayType& signal = spec.kind == kRealInverse ? call.results[0] : call.operands[0];
  const auto length = static_cast<double>(std::max<int64_t>(product(spec.lengths), 1));
  return 2.5 * static_cast<double>(signal.size()) * std::log2(length);
}

double flops_of(const runtime::LinearAlgebraSpec& spec,
                const runtime::CallTable::RoutineCall& call) {
  using enum runtime::LinearAlgebraSpec::Kind;
  const Dims& shape = call.results[0].shape;
  const auto size = static_cast<double>(call.results[0].size());
  const auto rows = static_cast<double>(shape.end()[-2]);
  const auto [shorter, longer] = std::minmax<double>({rows, static_cast<double>(shape.back())});
  if (spec.kind == kLu) return size * shorter * (1 - shorter / longer / 3);
  return spec.kind == kSolve ? size * rows : size * rows / 3;
}

Description describe_routine(const Procedure& procedure, const Step& step,
                             const runtime::CallTable::RoutineCall& call) {
  const auto named = [&](std::string_view name, double flops = 0) {
    const Dims shape = call.operands.empty() ? Dims() : call.operands[0].shape;
    std::string extents;
    for (int64_t extent : shape) extents += fmt::format("{}{}", extents.empty() ? "" : "x", extent);
    return Description{.label = extents.empty() ? std::string(name) : extents + ":" += name,
                       .flops = flops};
  };
  Description description = std::visit(
      Overloaded{
          [&](const runtime::ContractionSpec& spec) { return describe_product(spec); },
          [&](const runtime::FftSpec& spec) { return named("fft", flops_of(spec, call)); },
          [&](const runtime::LinearAlgebraSpec& spec) {
            return named(graph::routine_name(spec), flops_of(spec, call));
          },
          [&](const auto& /*spec*/) { return named(graph::routine_name(call.spec)); },
      },
      call.spec);
  for (size_t i = 0; i < step.arrays.size(); ++i) {
    const size_t operands = call.operands.size();
    const int64_t bytes = (i < operands ? call.operands[i] : call.results[i - operands]).bytes();
    // A convolution's operand is a view that is larger than its memory.
    const int64_t memory = procedure.buffers[step.arrays[i].buffer].bytes;
    description.bytes += static_cast<double>(memory > 0 ? std::min(bytes, memory) : bytes);
  }
  description.pauses = std::holds_alternative<runtime::ExchangeSpec>(call.spec);
  description.cycles = description.flops / kFlopsPerCycle + description.bytes / kBytesPerCycle;
  return description;
}

}  // namespace

Description describe(const Procedure& procedure, const Step& step) {
  Description description = std::visit(
      Overloaded{
          [](const RunNest& run) { return describe_nest(run.nest); },
          [&](const RunRoutine& run) { return describe_routine(procedure, step, run.call); },
          [](const Repeat&) { return Description{"loop"}; },
          [](const Choose&) { return Description{"branch"}; },
          [](const RunProcedure& run) {
            return Description{run.tiles > 1 ? fmt::format("{} tiles", run.tiles) : "call"};
          },
      },
      step.action);
  if (description.location == 0) description.location = step.location;
  description.stored = step.stored;
  return description;
}

}  // namespace pronghorn::schedule
