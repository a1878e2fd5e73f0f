#include "schedule/fusion.h"

#include <algorithm>

#include "schedule/dag.h"
#include "schedule/placement.h"
#include "schedule/stored_values.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;
using Task = Dag::Vertex;

constexpr Task kNoTask = ~Task{0};
// A longer body compiles slowly, and more arrays than this thrash the cache's ways.
constexpr int64_t kMaxNestCost = 1000;
constexpr int64_t kMaxNestArrays = 28;
// A smaller value is copied for less than ordering and merging around it would cost.
constexpr int64_t kSmallBytes = 256;
// Nests that merely read the same value merge only if that saves a trip beyond the first cache.
constexpr int64_t kSharedReadBytes = 32768;

// The first value in the chain of in-place updates that ends in `value`.
Value chain_start(const Function& function, Value value) {
  while (true) {
    const Node& node = function[value];
    if (is_rearrangement(function, node)) {
      value = node.operands[0];
      continue;
    }
    if (!node.is<Result>()) return value;
    const Node& tuple = function[node.operands[0]];
    const int64_t operand = reusable_operand(tuple, node.as<Result>().index);
    if (operand < 0) return value;
    value = tuple.operands[operand];
  }
}

class Fuser {
 public:
  Fuser(const Function& function, const std::vector<bool>& stored)
      : function_(function),
        stored_(stored),
        producer_(function.size(), kNoTask),
        first_writer_(function.size(), kNoTask),
        readers_(function.size()) {
    for (Value value = 0; value < function.size(); ++value) add_tasks(value);
  }

  void order_for_reuse(std::span<const Reuse> reuses) {
    for (Value value = 0; value < function_.size(); ++value) {
      const Node& node = function_[value];
      for (int64_t i = 0; i < node.result_count; ++i) {
        const int64_t operand = reusable_operand(node, i);
        if (operand >= 0)
          read_before(node.operands[operand], first_writer_[result_of(value, i)], true);
      }
    }
    for (const auto [result, parameter] : reuses) {
      const Value start = chain_start(function_, result);
      if (first_writer_[start] != kNoTask) read_before(parameter, first_writer_[start], false);
    }
  }

  void merge_nests() {
    for (Task task = 0; task < tasks_.size(); ++task) {
      absl::InlinedVector<Task, 4> partners = tasks_[task].partners;
      // Latest first: an earlier partner can often join only once the later ones have.
      std::ranges::sort(partners, std::greater(), [&](Task other) { return dag_.position(other); });
      for (Task partner : partners) merge(partner, task);
    }
    for (Value value = 0; value < function_.size(); ++value) {
      if (!stored_[value] || function_.type(value).bytes() < kSharedReadBytes) continue;
      absl::InlinedVector<Task, 8> earlier;
      for (const auto [task, is_pointwise] : readers_[value]) {
        if (!is_pointwise) continue;
        const auto recent = std::span(earlier).last(std::min<size_t>(earlier.size(), 4));
        if (std::ranges::none_of(recent, [&](Task other) { return merge(other, task); })) {
          earlier.push_back(task);
        }
      }
    }
  }

  std::vector<Group> groups() && {
    std::vector<Group> groups(tasks_.size());
    for (Task task = 0; task < tasks_.size(); ++task) {
      const Task leader = dag_.find(task);
      Group& group = groups[leader];
      TaskData& data = tasks_[task];
      group.op = data.op;
      if (task == leader) group.domain = data.domain;
      if (data.write) group.writes.push_back(*std::move(data.write));
      for (const Read& read : data.reads) {
        const Task source = producer_[read.value];
        if (source == kNoTask || dag_.find(source) != leader) group.reads.push_back(read);
      }
    }
    std::vector<Group> ordered;
    for (Task task : dag_.order()) {
      if (!tasks_[task].is_join) ordered.push_back(std::move(groups[task]));
    }
    return ordered;
  }

 private:
  struct TaskData {
    Value op = 0;
    std::optional<Write> write;
    bool is_join = false;  // it only waits for the pieces of a value
    Reads reads;
    absl::InlinedVector<Task, 4> partners;  // earlier writes that it might share a nest with
    // Of the whole nest, in the task that the others have merged into.
    Domain domain;
    int64_t cost = 0;
    int64_t arrays = 0;
    bool has_edges = false;
  };
  struct Reader {
    Task task;
    bool is_pointwise;
  };

  bool is_pointwise_write(Task task) const {
    const std::optional<Write>& write = tasks_[task].write;
    return write && write->is_pointwise();
  }

  Task add_task(TaskData data) {
    const Task task = dag_.add_vertex();
    for (const Read& read : data.reads) {
      readers_[read.value].push_back({task, read.is_pointwise});
      const Task source = producer_[read.value];
      if (source == kNoTask) continue;
      const bool may_merge = read.is_pointwise && is_pointwise_write(source);
      dag_.add_edge(source, task, !may_merge);
      if (may_merge && function_.type(read.value).size() > 1) data.partners.push_back(source);
    }
    tasks_.push_back(std::move(data));
    return task;
  }

  void read_whole(Value value, Reads& reads) const {
    while (!stored_[value] && is_index_map(function_[value])) value = function_[value].operands[0];
    if (stored_[value]) reads.push_back({value, false});
  }

  Task add_write(Write write) {
    TaskData data{.domain = Domain(function_, write)};
    const auto row_major = [&](Value value) {
      return row_major_strides(function_.type(value).shape);
    };
    NestBuilder builder(function_, stored_, data.domain, row_major);
    builder.add(write);
    data.reads = builder.reads();
    data.cost = instruction_count(builder.nest());
    data.has_edges = builder.margins().widest() > 0;
    data.arrays = 1 + std::ranges::count(data.reads, true, &Read::is_pointwise);
    const Node& node = function_[write.node];
    if (node.is<Scatter>()) {
      for (uint32_t i = 0; i < node.result_count; ++i) read_whole(node.operands[i], data.reads);
    }
    data.write = std::move(write);
    return add_task(std::move(data));
  }

  Task add_op(Value value) {
    TaskData data{.op = value};
    for (Value operand : function_[value].operands) read_whole(operand, data.reads);
    const Task task = add_task(std::move(data));
    if (has_effects(function_[value].op)) {
      if (last_effect_ != kNoTask) dag_.add_edge(last_effect_, task, true);
      last_effect_ = task;
    }
    return task;
  }

  void add_tasks(Value value) {
    const Node& node = function_[value];
    const bool tuple = is_tuple(node.op);
    if (!stored_[value] && (!tuple || is_short_reduction(function_, node))) return;
    const auto first = static_cast<Task>(tasks_.size());
    for (Write& write : writes_for(function_, value)) {
      const bool follows = write.follows_previous;
      const Task task = add_write(std::move(write));
      if (follows) dag_.add_edge(task - 1, task, true);
      for (Task back = 1; back <= std::min<Task>(task - first, 3); ++back) {
        tasks_[task].partners.push_back(task - back);
      }
    }
    if (tasks_.size() == first) {
      if (!tuple && !node.is<Dot>()) return;
      add_op(value);
    } else if (tasks_.size() > first + 1) {
      const Task join = add_task({.is_join = true});
      for (Task piece = first; piece < join; ++piece) dag_.add_edge(piece, join, true);
    }
    for (Value result = value; result <= value + node.result_count; ++result) {
      producer_[result] = static_cast<Task>(tasks_.size() - 1);
      first_writer_[result] = first;
    }
  }

  // Where it can, orders the readers of `value` before the task that would overwrite it.
  void read_before(Value value, Task writer, bool always_separate) {
    if (function_.type(value).bytes() <= kSmallBytes) return;
    const Task last =
        producer_[tasks_[writer].write ? tasks_[writer].write->node : tasks_[writer].op];
    for (Task piece = writer; piece <= std::min(last, writer + 8); ++piece) {
      for (const auto [reader, is_pointwise] : readers_[value]) {
        if (reader >= writer && reader <= last) continue;
        const bool may_merge = !always_separate && is_pointwise && is_pointwise_write(piece);
        dag_.add_edge(reader, piece, !may_merge);
      }
    }
  }

  bool merge(Task a, Task b) {
    a = dag_.find(a);
    b = dag_.find(b);
    if (a == b) return true;
    const int64_t cost = tasks_[a].cost + tasks_[b].cost;
    const int64_t arrays = count_arrays(a, b);
    if (cost > kMaxNestCost || arrays > kMaxNestArrays) return false;
    std::optional<Domain> domain = tasks_[a].domain.merged(tasks_[b].domain);
    if (!domain) return false;
    for (const TaskData* task : {&tasks_[a], &tasks_[b]}) {
      if (task->has_edges && task->domain.row_length() != domain->row_length()) return false;
    }
    const bool has_edges = tasks_[a].has_edges || tasks_[b].has_edges;
    if (!dag_.merge(a, b)) return false;
    TaskData& merged = tasks_[dag_.find(a)];
    merged.domain = *std::move(domain);
    merged.cost = cost;
    merged.arrays = arrays;
    merged.has_edges = has_edges;
    return true;
  }

  // An estimate: the value that joins the two is no longer stored and loaded, and they share
  // inputs.
  int64_t count_arrays(Task a, Task b) const {
    return std::max({tasks_[a].arrays, tasks_[b].arrays, tasks_[a].arrays + tasks_[b].arrays - 3});
  }

  const Function& function_;
  const std::vector<bool>& stored_;
  Dag dag_;
  std::vector<TaskData> tasks_;
  std::vector<Task> producer_;      // by value: the task after which it is complete
  std::vector<Task> first_writer_;  // by value
  std::vector<absl::InlinedVector<Reader, 2>> readers_;
  Task last_effect_ = kNoTask;
};

}  // namespace

std::vector<Group> fuse(const Function& function, const std::vector<bool>& stored,
                        std::span<const Reuse> reuses, bool merges) {
  Fuser fuser(function, stored);
  fuser.order_for_reuse(reuses);
  if (merges) fuser.merge_nests();
  return std::move(fuser).groups();
}

int64_t reusable_operand(const Node& node, int64_t index) {
  if (!node.is<Case>()) return overwritten_operand(node, index);
  for (const Region& branch : node.as<Case>().branches) {
    const Value result = branch->results[index];
    const Node& start = (*branch)[chain_start(*branch, result)];
    if (start.is<Parameter>() && start.type == branch->type(result)) {
      return 1 + start.as<Parameter>().index;
    }
  }
  return -1;
}

}  // namespace pronghorn::schedule
