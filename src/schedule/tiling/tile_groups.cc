#include "schedule/tiling/tile_groups.h"

#include <algorithm>
#include <numeric>

#include "base/hash_map.h"
#include "schedule/dag.h"
#include "schedule/stored_values.h"
#include "transform/split_reductions.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;
using Task = Dag::Vertex;

constexpr Task kNoTask = ~Task{0};
// Of the largest value in a tile. A few such values fill the first cache, or a part of the second.
constexpr int64_t kTileBytes = 32 << 10;
// In points. A group with less work is not worth threads, and its values stay in cache anyway.
constexpr int64_t kMinGroupPoints = 100'000;
// From this much arithmetic, about 10 microseconds, a sum is tiled just to share it between
// threads. A logistic likelihood of 5,003 terms then takes 15 us for 24 (Zen 3).
constexpr int64_t kMinSummedArithmetic = 15'000;
// Cheaper terms wait for memory, and moving them between cores' caches loses up to threefold.
constexpr int64_t kMinArithmeticPerTerm = 4;
// What is left over after the last whole tile needs code of its own.
constexpr int64_t kMinPointsForLeftover = 1'000'000;
// A formula of this many instructions takes as long as a point's loads and stores.
constexpr int64_t kInstructionsPerPoint = 8;
// Calling a kernel takes about 50 cycles, so a tile needs this many points, or fewer with this much
// arithmetic.
constexpr int64_t kMinTilePoints = 512;
constexpr int64_t kMinStagePoints = 128;
constexpr int64_t kMinTileArithmetic = 20'000;
// More stages than this probably make too long a body for one nest.
constexpr size_t kMaxStagesInOneNest = 12;
// With fewer rows, the contraction routine waits for its other operand.
constexpr int64_t kMinProductRows = 64;
// A term of a sum is written and read again, so it must be much smaller than its tile.
constexpr int64_t kMinTermRatio = 16;
// Of a large array whose rows a tile cuts: the prefetchers want pieces at least this long.
constexpr int64_t kMinReadRunBytes = 1024;
constexpr int64_t kMinWrittenRunBytes = 128;

// A stored value that a stage reads.
struct Leaf {
  Value value;
  int64_t axis;
  bool is_pointwise;
};

// A stage along one axis.
struct Candidate {
  std::optional<AxisRule> rule;
  absl::InlinedVector<Leaf, 4> leaves;
  int64_t extent = 0;  // in units that every value along the axis can be cut into
  int64_t max_count = INT64_MAX;
  int64_t instructions = 0;  // of its formulas, over all elements
};

class Grouper {
 public:
  Grouper(const Function& function, const std::vector<bool>& stored)
      : function_(function),
        stored_(stored),
        task_of_(function.size(), kNoTask),
        last_read_along_(function.size(), kWhole) {
    for (Value value = 0; value < function.size(); ++value) {
      const Node& node = function[value];
      const bool is_stage = is_tuple(node.op)
                                ? !is_short_reduction(function, node) || stored[result_of(value, 0)]
                                : stored[value] && task_of_[value] == kNoTask &&
                                      !node.is<Parameter>() && !node.is<Constant>();
      if (is_stage) add_task(value);
    }
  }

  std::vector<TileGroup> groups() {
    for (Task task = 0; task < tasks_.size(); ++task) {
      std::vector<Task> partners;
      for (const Leaf& leaf : tasks_[task].leaves) {
        if (lines_up(leaf)) partners.push_back(task_of_[leaf.value]);
      }
      std::ranges::sort(partners, std::greater(), [&](Task other) { return dag_.position(other); });
      for (Task partner : partners) merge(partner, task);
    }
    std::vector<std::vector<Task>> members(tasks_.size());
    for (Task task = 0; task < tasks_.size(); ++task) members[dag_.find(task)].push_back(task);
    std::vector<TileGroup> groups;
    bool any_tiled = false;
    for (Task leader : dag_.order()) {
      const TileSize size = choose_size(leader, members[leader]);
      const bool is_tiled = size.whole_tiles() > 1;
      any_tiled |= is_tiled;
      for (Task task : members[leader]) {
        if (!is_tiled || task == members[leader][0]) groups.push_back({{}, size});
        groups.back().stages.push_back({tasks_[task].node, tasks_[task].rule});
      }
    }
    return any_tiled ? groups : std::vector<TileGroup>();
  }

 private:
  struct TaskData : Candidate {
    Value node;
  };

  const ArrayType& operand_type(const Node& node, size_t i) const {
    return function_.type(node.operands[i]);
  }

  // What the stage's loops run over.
  const ArrayType& loop_type(Value value) const {
    const Node& node = function_[value];
    return is_tuple(node.op) && !node.operands.empty() ? operand_type(node, 0) : node.type;
  }

  int64_t result_bytes(Value value) const {
    return function_.type(first_result(function_, value)).bytes();
  }

  static void limit_cuts(const ArrayType& type, int64_t axis, int64_t run_bytes,
                         Candidate& candidate) {
    if (axis < 0 || type.bytes() <= 2 * kTileBytes) return;
    const int64_t rows = product(std::span(type.shape).first(axis));
    if (rows > 8)
      candidate.max_count = std::min(candidate.max_count, type.bytes() / rows / run_bytes);
  }

  bool collect(Value value, int64_t axis, bool is_pointwise, Candidate& candidate) {
    if (!seen_.emplace(value, axis).second) return true;
    if (axis != kWhole)
      candidate.extent = std::gcd(candidate.extent, function_.type(value).shape[axis]);
    if (is_leaf(function_, stored_, value, axis)) {
      candidate.leaves.push_back({value, axis, is_pointwise});
      if (!lines_up(candidate.leaves.back()))
        limit_cuts(function_.type(value), axis, kMinReadRunBytes, candidate);
      return true;
    }
    const Stage stage = inlined_stage(function_, value, axis);
    return stage.rule && collect_operands(stage.node, *stage.rule, is_pointwise, candidate);
  }

  bool collect_operands(Value value, const AxisRule& rule, bool is_pointwise,
                        Candidate& candidate) {
    const Node& node = function_[value];
    if (const auto* formula = node.get_if<Elementwise>()) {
      candidate.instructions +=
          info(formula->primitive).cost * std::min(node.type.size(), kMinPointsForLeftover);
    }
    is_pointwise &= node.is<Elementwise>() || node.is<Reshape>() || node.is<Cumulative>() ||
                    (node.is<Reduce>() && !is_short_reduction(function_, node));
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (!collect(node.operands[i], rule.operand_axes[i], is_pointwise, candidate)) return false;
    }
    return true;
  }

  // The most tiles that leave the op efficient.
  int64_t max_count(Value value, const AxisRule& rule) const {
    const Node& node = function_[value];
    int64_t sliced = 0;
    int64_t whole = 0;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value base =
          node.is<Dot>() ? strip_index_maps(function_, node.operands[i]) : node.operands[i];
      (rule.operand_axes[i] == kWhole ? whole : sliced) += function_.type(base).bytes();
    }
    if (rule.result_axis == AxisRule::kSummed) {
      if (node.is<Reduce>()) {
        const auto primitive = single_primitive(*node.as<Reduce>().combiner);
        if (primitive && !right_identity(*primitive, loop_type(value).dtype)) return 1;
      }
      return sliced / (kMinTermRatio * result_bytes(value));
    }
    // A small update of a large array is better left to work in place.
    if (node.is<Scatter>() &&
        4 * operand_type(node, node.result_count).size() < loop_type(value).size())
      return 1;
    if (!node.is<Dot>() || whole == 0) return INT64_MAX;
    if (2 * whole > sliced + result_bytes(value)) return 1;
    // Whole, the product of a matrix and its transpose takes half the work.
    const bool is_gram = strip_index_maps(function_, node.operands[0]) ==
                         strip_index_maps(function_, node.operands[1]);
    if (is_gram && 2 * whole >= result_bytes(value)) return 1;
    const Dot& dot = node.as<Dot>();
    const size_t side = rule.operand_axes[0] == kWhole ? 1 : 0;
    const Dims shared = join(dot.lhs_batch, dot.lhs_contracting);
    return operand_type(node, side).size() / product(pick(operand_type(node, 0).shape, shared)) /
           kMinProductRows;
  }

  std::optional<Candidate> try_axis(Value value, int64_t axis) {
    Candidate candidate{axis_rule(function_, value, axis)};
    if (!candidate.rule) return std::nullopt;
    if (!is_tuple(function_[value].op) && candidate.rule->result_axis >= 0) {
      candidate.extent = function_.type(value).shape[axis];
    }
    seen_.clear();
    if (candidate.extent == 1 || !collect_operands(value, *candidate.rule, true, candidate))
      return std::nullopt;
    limit_cuts(function_.type(first_result(function_, value)), candidate.rule->result_axis,
               kMinWrittenRunBytes, candidate);
    candidate.max_count =
        std::min({candidate.max_count, max_count(value, *candidate.rule), candidate.extent});
    if (candidate.max_count < 4) return std::nullopt;
    return candidate;
  }

  bool lines_up(const Leaf& leaf) const {
    const Task source = task_of_[leaf.value];
    return source != kNoTask && leaf.axis != kWhole && tasks_[source].rule &&
           tasks_[source].rule->result_axis == leaf.axis;
  }

  // The axis on which most of the stage's input is tiled already, or else the outermost.
  Candidate choose_axis(Value value) {
    std::optional<Candidate> best;
    int64_t best_bytes = -1;
    const bool is_large =
        loop_type(value).size() >= kMinStagePoints && !has_effects(function_[value].op);
    for (int64_t axis = 0; is_large && axis < count_loop_axes(function_, value); ++axis) {
      std::optional<Candidate> candidate = try_axis(value, axis);
      if (!candidate) continue;
      int64_t bytes = 0;
      bool could_improve = false;
      for (const Leaf& leaf : candidate->leaves) {
        const Task source = task_of_[leaf.value];
        bytes += lines_up(leaf) ? function_.type(leaf.value).bytes() : 0;
        could_improve |= !lines_up(leaf) && source != kNoTask && tasks_[source].rule &&
                         tasks_[source].rule->result_axis >= 0;
      }
      for (const Leaf& leaf : candidate->leaves) {
        // What the stage before has just read is in the cache too.
        const bool is_shared = bytes > 0 && !lines_up(leaf) && leaf.axis != kWhole &&
                               last_read_along_[leaf.value] == leaf.axis;
        bytes += is_shared ? function_.type(leaf.value).bytes() : 0;
      }
      // Following a small input onto an inner axis would cut every row into short pieces.
      if (best && 8 * bytes < loop_type(value).bytes()) bytes = 0;
      if (bytes > best_bytes) {
        best = std::move(candidate);
        best_bytes = bytes;
      }
      if (!could_improve) break;
    }
    if (best) return *std::move(best);
    Candidate whole;
    seen_.clear();
    collect_operands(value, {kWhole, Dims(function_[value].operands.size(), kWhole)}, false, whole);
    return whole;
  }

  void add_task(Value value) {
    const Task task = dag_.add_vertex();
    tasks_.push_back({choose_axis(value), value});
    for (const Leaf& leaf : tasks_[task].leaves) {
      last_read_along_[leaf.value] = leaf.axis;
      if (task_of_[leaf.value] != kNoTask)
        dag_.add_edge(task_of_[leaf.value], task, !lines_up(leaf));
    }
    if (has_effects(function_[value].op)) {
      if (last_effect_ != kNoTask) dag_.add_edge(last_effect_, task, true);
      last_effect_ = task;
    }
    std::fill_n(task_of_.begin() + value, 1 + function_[value].result_count, task);
  }

  void merge(Task a, Task b) {
    const TaskData& first = tasks_[dag_.find(a)];
    const TaskData& second = tasks_[dag_.find(b)];
    const int64_t extent = std::gcd(first.extent, second.extent);
    const int64_t most = std::min({first.max_count, second.max_count, extent});
    if (most < 4 || !dag_.merge(a, b)) return;
    tasks_[dag_.find(a)].extent = extent;
    tasks_[dag_.find(a)].max_count = most;
  }

  // Whether the stages would not all become one nest, which needs no tiles.
  bool has_several_nests(Task leader, const std::vector<Task>& members) {
    if (members.size() > kMaxStagesInOneNest) return true;
    const Dims* reduced = nullptr;
    for (Task task : members) {
      if (const auto* reduce = function_[tasks_[task].node].get_if<Reduce>()) {
        if (reduced != nullptr && *reduced != reduce->axes) return true;
        reduced = &reduce->axes;
      }
      for (const Leaf& leaf : tasks_[task].leaves) {
        if (!lines_up(leaf) || dag_.find(task_of_[leaf.value]) != leader) continue;
        if (!leaf.is_pointwise || !function_[leaf.value].is<Elementwise>()) return true;
      }
    }
    return false;
  }

  // Whether a fair part of what the stages read is something that the group has touched already.
  bool reuses_data(const std::vector<Task>& members) const {
    HashSet<Value> touched;
    int64_t fresh_bytes = 0;
    int64_t reused_bytes = 0;
    for (Task task : members) {
      for (const Leaf& leaf : tasks_[task].leaves) {
        if (leaf.axis == kWhole) continue;
        (touched.insert(leaf.value).second ? fresh_bytes : reused_bytes) +=
            function_.type(leaf.value).bytes();
      }
      touched.insert(first_result(function_, tasks_[task].node));
    }
    return 16 * reused_bytes >= fresh_bytes;
  }

  // Whether it makes one number, which one thread would do alone. Longer ones are split later.
  bool is_serial(Task task) const {
    const Value node = tasks_[task].node;
    return tasks_[task].rule && function_[node].is<Reduce>() &&
           function_.type(result_of(node, 0)).size() == 1 &&
           loop_type(node).size() < transform::kLongReduction;
  }

  TileSize choose_size(Task leader, const std::vector<Task>& members) {
    int64_t points = 0;
    int64_t arithmetic = 0;  // in points that would take as long
    int64_t most_points = 0;
    int64_t most_bytes = 0;
    for (Task task : members) {
      const ArrayType& type = loop_type(tasks_[task].node);
      points += type.size() * (1 + std::ssize(tasks_[task].leaves)) / 2;
      arithmetic += tasks_[task].instructions / kInstructionsPerPoint;
      most_points = std::max(most_points, type.size());
      most_bytes = std::max(most_bytes, type.bytes());
    }
    const bool gains_threads =
        arithmetic >= std::max(kMinSummedArithmetic, kMinArithmeticPerTerm * most_points) &&
        std::ranges::any_of(members, [&](Task task) { return is_serial(task); });
    if (!gains_threads && (std::max(points, arithmetic) < kMinGroupPoints ||
                           !has_several_nests(leader, members) || !reuses_data(members)))
      return {};
    const int64_t extent = tasks_[leader].extent;
    const int64_t by_arithmetic =
        std::min(arithmetic / kMinTileArithmetic, most_points / kMinStagePoints);
    const int64_t most =
        std::min(tasks_[leader].max_count, std::max(most_points / kMinTilePoints, by_arithmetic));
    const TileSize size = choose_tile_size(extent, most_bytes / kTileBytes, most,
                                           gains_threads || points >= kMinPointsForLeftover);
    return size.whole_tiles() < 7 && size.whole_tiles() % 2 != 0 ? TileSize() : size;
  }

  const Function& function_;
  const std::vector<bool>& stored_;
  Dag dag_;
  std::vector<TaskData> tasks_;
  std::vector<Task> task_of_;             // by value
  std::vector<int64_t> last_read_along_;  // by value
  HashSet<std::pair<Value, int64_t>> seen_;
  Task last_effect_ = kNoTask;
};

}  // namespace

std::vector<TileGroup> choose_tile_groups(const Function& function,
                                          const std::vector<bool>& stored) {
  return Grouper(function, stored).groups();
}

bool is_leaf(const Function& function, const std::vector<bool>& stored, Value value, int64_t axis) {
  return stored[value] || (function[value].is<Iota>() && axis != kWhole);
}

Stage inlined_stage(const Function& function, Value value, int64_t axis) {
  const Value node = function[value].is<Result>() ? function[value].operands[0] : value;
  if (axis == kWhole) return {node, AxisRule{kWhole, Dims(function[node].operands.size(), kWhole)}};
  if (const auto* reduce = function[node].get_if<Reduce>()) {
    axis = other_axes(count_loop_axes(function, node), reduce->axes)[axis];
  }
  return {node, axis_rule(function, node, axis)};
}

}  // namespace pronghorn::schedule
