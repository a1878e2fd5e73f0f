#include "compiler/measure.h"

#include <algorithm>

#include "base/hash_map.h"

namespace pronghorn {
namespace {

using namespace graph;

struct Work {
  double flops = 0;
  double transcendentals = 0;

  void add(const Work& other, double times) {
    flops += other.flops * times;
    transcendentals += other.transcendentals * times;
  }
};

class WorkCounter {
 public:
  Work count(const Function& function) {
    if (const auto known = known_.find(&function); known != known_.end()) return known->second;
    Work total;
    for (const Node& node : function.nodes) add(function, node, total);
    return known_[&function] = total;
  }

 private:
  void add(const Function& function, const Node& node, Work& total) {
    const auto size = static_cast<double>(node.type.size());
    const auto operand = [&](size_t i) -> const ArrayType& {
      return function.type(node.operands[i]);
    };
    if (const auto* op = node.get_if<Elementwise>()) {
      total.add(is_elementary(op->primitive)
                    ? Work{0, 1}
                    : Work{node.is(Primitive::kFma) || node.is(Primitive::kMulAdd) ? 2.0 : 1.0},
                size);
    } else if (const auto* dot = node.get_if<Dot>()) {
      total.flops +=
          2 * size * static_cast<double>(product(pick(operand(0).shape, dot->lhs_contracting)));
    } else if (node.is<Cumulative>()) {
      total.flops += size;
    } else if (node.is<Case>()) {
      std::vector<Work> branches;
      for (const Region& branch : regions(node.op)) branches.push_back(count(*branch));
      total.add(std::ranges::max(branches, {}, &Work::flops), 1);
    } else if (is_tuple(node.op)) {
      int64_t times = node.is<Tiled>() ? node.as<Tiled>().count : 1;
      if (node.is<Reduce>()) times = operand(0).size();
      if (node.is<Scatter>()) times = operand(node.result_count).size();
      for (const Region& region : regions(node.op))
        total.add(count(*region), static_cast<double>(times));
    }
  }

  HashMap<const Function*, Work> known_;
};

}  // namespace

int64_t code_bytes(std::span<const codegen::MachineCode> code) {
  HashSet<const codegen::LoadedObject*> seen;
  int64_t bytes = 0;
  for (const codegen::MachineCode& function : code) {
    if (seen.insert(function.object.get()).second) bytes += std::ssize(function.object->file());
  }
  return bytes;
}

ProgramStats measure(const Function& main, const runtime::CallTable& table,
                     std::span<const codegen::MachineCode> code) {
  const Work work = WorkCounter().count(main);
  ProgramStats stats{work.flops, work.transcendentals};
  stats.arena_bytes = table.procedures.back().arena_bytes;
  stats.code_bytes = code_bytes(code);
  for (const runtime::CallTable::Procedure& procedure : table.procedures) {
    for (const Bytes& constant : procedure.constants) stats.constant_bytes += std::ssize(constant);
  }
  // The arena is written and then read.
  stats.bytes_accessed = static_cast<double>(2 * stats.arena_bytes + stats.constant_bytes);
  for (const Values* values : {&main.parameters, &main.results}) {
    for (Value value : *values)
      stats.bytes_accessed += static_cast<double>(main.type(value).bytes());
  }
  return stats;
}

}  // namespace pronghorn
