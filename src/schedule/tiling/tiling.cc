#include "schedule/tiling/tiling.h"

#include <algorithm>

#include "base/hash_map.h"
#include "graph/copier.h"
#include "graph/ops.h"
#include "graph/rewriter.h"
#include "schedule/stored_values.h"
#include "schedule/tiling/independent_loops.h"
#include "schedule/tiling/tile_groups.h"
#include "transform/products.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;

// In elements over all nodes, each times its cost: a function with less has no group worth tiling.
constexpr int64_t kMinWork = 100'000;

// A tile with a larger value is cut again along another axis, as attention over few sequences is.
constexpr int64_t kMaxTileBytes = 1 << 20;

Region tile_stages(const Region& region);

// Turns `count` tiles of one group, from the unit `start` on, into a Tiled op.
class TileBuilder {
 public:
  TileBuilder(const Function& source, const std::vector<bool>& stored, Copier& outer, TileSize size,
              int64_t start, int64_t count)
      : source_(source),
        stored_(stored),
        outer_(outer),
        size_(size),
        start_(start),
        op_{nullptr, count} {}

  void add(const Stage& stage) {
    const Values results = copy(stage);
    const Value first = first_result(source_, stage.node);
    for (size_t i = 0; i < results.size(); ++i)
      known_[{first + i, stage.rule->result_axis}] = results[i];
  }

  // Adds the op, and returns its part of each result of these stages.
  Values finish(const std::vector<Stage>& exported) {
    Values results;
    std::vector<ArrayType> types;
    for (const auto& [node, rule] : exported) {
      const Value first = first_result(source_, node);
      for (Value value = first; value <= node + source_[node].result_count; ++value) {
        const Tensor result{&body_, known_.at({value, rule->result_axis})};
        const bool is_term = rule->result_axis == AxisRule::kSummed;
        results.push_back(is_term ? reshape(result, join({{1}}, result.shape())) : result);
        op_.result_axes.push_back(is_term ? 0 : rule->result_axis);
        types.push_back(body_.type(results.back()));
        types.back().shape[op_.result_axes.back()] *= op_.count;
      }
    }
    op_.body = std::move(body_).finish(results);
    if (std::ranges::any_of(op_.body->nodes, [](const Node& node) {
          return !is_index_map(node) && !node.is<Parameter>() && node.type.bytes() > kMaxTileBytes;
        })) {
      op_.body = tile_stages(op_.body);
    }
    if (!exported.empty()) outer_.builder.set_location(source_[exported.back().node].location);
    return outer_.builder.add_tuple(op_, operands_, types);
  }

 private:
  Value parameter(Value outside, int64_t axis) {
    const Tensor whole{&outer_.builder, outside};
    if (axis != kWhole) {
      const int64_t unit = whole.extent(axis) / size_.extent;
      outside = slice_axis(whole, axis, start_ * unit, (start_ + op_.count * size_.units) * unit);
    }
    operands_.push_back(outside);
    op_.operand_axes.push_back(axis);
    return body_.parameter(size_.of(whole.type(), axis));
  }

  Value inside(Value value, int64_t axis) {
    if (const auto known = known_.find({value, axis}); known != known_.end()) return known->second;
    const Value made = is_leaf(source_, stored_, value, axis)
                           ? parameter(outer_.get(value), axis)
                           : copy(inlined_stage(source_, value, axis))[0];
    return known_[{value, axis}] = made;
  }

  Values copy(const Stage& stage) {
    const Node& node = source_[stage.node];
    std::vector<ArrayType> types = result_types(source_, stage.node);
    for (ArrayType& type : types) type = size_.of(type, stage.rule->result_axis);
    if (const auto product = multiply_by_packed(stage)) return {*product};
    Values operands;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      operands.push_back(inside(node.operands[i], stage.rule->operand_axes[i]));
    }
    if (node.is<Reduce>() && stage.rule->result_axis == AxisRule::kSummed) {
      if (const auto primitive = single_primitive(*node.as<Reduce>().combiner)) {
        operands[1] = constant(body_, *right_identity(*primitive, types[0].dtype));
      }
    }
    body_.set_location(node.location);
    if (is_tuple(node.op)) return body_.add_tuple(node.op, operands, types);
    return {body_.add(node.op, operands, types[0])};
  }

  // A right operand that every tile shares is packed once, outside.
  std::optional<Value> multiply_by_packed(const Stage& stage) {
    const Node& node = source_[stage.node];
    if (!node.is<Dot>() || op_.count == 1 || stage.rule->operand_axes[1] != kWhole ||
        !transform::is_worth_packing(source_, stage.node, 1)) {
      return std::nullopt;
    }
    const Tensor rhs{&outer_.builder, outer_.get(node.operands[1])};
    outer_.builder.set_location(node.location);
    const transform::PackedProduct product(rhs, false, node.as<Dot>(), node.type.dtype);
    const Tensor lhs{&body_, inside(node.operands[0], stage.rule->operand_axes[0])};
    body_.set_location(node.location);
    return product.multiply(lhs, {&body_, parameter(product.panels(), kWhole)});
  }

  const Function& source_;
  const std::vector<bool>& stored_;
  Copier& outer_;
  TileSize size_;
  int64_t start_;
  Tiled op_;
  Builder body_;
  Values operands_;
  HashMap<std::pair<Value, int64_t>, Value> known_;
};

Values sum_terms(const Function& source, Copier& outer, Value value, Values terms) {
  const Node& node = source[value];
  if (node.is<Dot>()) return {sum({&outer.builder, terms[0]}, {0})};
  for (Value initial : std::span(node.operands).subspan(node.result_count)) {
    terms.push_back(outer.get(initial));
  }
  return outer.builder.add_tuple(Reduce{{0}, node.as<Reduce>().combiner, true}, terms,
                                 result_types(source, value));
}

// The whole tiles are one op, and what they leave over is another.
void add_group(const Function& source, const std::vector<bool>& stored, Copier& outer,
               const TileGroup& group, const std::vector<Stage>& exports) {
  const auto add_tiles = [&](TileSize size, int64_t start, int64_t count) {
    TileBuilder tiles(source, stored, outer, size, start, count);
    for (const Stage& stage : group.stages) tiles.add(stage);
    return tiles.finish(exports);
  };
  const TileSize size = group.size;
  const Values most = add_tiles(size, 0, size.whole_tiles());
  const Values rest = size.leftover() == 0 ? Values()
                                           : add_tiles({size.extent, size.leftover()},
                                                       size.extent - size.leftover(), 1);
  size_t next = 0;
  for (const auto& [node, rule] : exports) {
    outer.builder.set_location(source[node].location);
    const bool is_summed = rule->result_axis == AxisRule::kSummed;
    Values values;
    for (; values.size() < std::max<uint32_t>(source[node].result_count, 1); ++next) {
      values.push_back(
          rest.empty() ? most[next]
                       : concatenate({{{&outer.builder, most[next]}, {&outer.builder, rest[next]}}},
                                     is_summed ? 0 : rule->result_axis));
    }
    outer.set(node, is_summed ? sum_terms(source, outer, node, values) : values);
  }
}

// For each stage's node, whether anything outside its group reads its results.
std::vector<bool> find_exports(const Function& function, const std::vector<TileGroup>& groups) {
  constexpr int kNobody = -1;
  constexpr int kSeveral = -2;
  std::vector<int> group_of(function.size(), kNobody);
  for (int g = 0; g < std::ssize(groups); ++g) {
    for (const Stage& stage : groups[g].stages) group_of[stage.node] = g;
  }
  std::vector<int> reader(function.size(), kNobody);
  for (Value result : function.results) reader[result] = kSeveral;
  std::vector<bool> exported(function.size());
  for (Value value = function.size(); value-- > 0;) {
    const int group = group_of[value] != kNobody ? group_of[value] : reader[value];
    exported[value] = reader[value] != group;
    if (group == kNobody) continue;
    for (Value operand : function[value].operands) {
      reader[operand] = reader[operand] == kNobody || reader[operand] == group ? group : kSeveral;
    }
  }
  return exported;
}

Region tile_stages(const Region& region) {
  const Function& source = *region;
  int64_t work = 0;
  for (const Node& node : source.nodes) {
    const int cost = node.is<Elementwise>() ? info(node.as<Elementwise>().primitive).cost : 1;
    work += std::min(node.type.size(), kMinWork) * std::max(cost, 1);
  }
  if (work < kMinWork) return region;
  const std::vector<bool> stored = choose_stored_values(source);
  const std::vector<TileGroup> groups = choose_tile_groups(source, stored);
  if (groups.empty()) return region;

  const std::vector<bool> exported = find_exports(source, groups);
  Copier outer(source);
  for (const TileGroup& group : groups) {
    if (group.size.whole_tiles() == 1) {
      outer.add(group.stages[0].node);
      continue;
    }
    std::vector<Stage> exports = group.stages;
    std::erase_if(exports, [&](const Stage& stage) { return !exported[stage.node]; });
    add_group(source, stored, outer, group, exports);
  }
  return std::move(outer).finish();
}

// Outer regions go first, since a loop that runs in tiles needs no more inside.
class Tiler {
 public:
  Region run(const Region& region) {
    if (const auto done = done_.find(region); done != done_.end()) return done->second;
    const Function& source = *region;
    HashMap<Value, std::optional<LoopTiling>> loops;
    bool changes = false;
    for (Value value = 0; value < source.size(); ++value) {
      if (!has_program_regions(source[value])) continue;
      loops[value] = find_loop_tiling(source, value);
      if (loops[value]) {
        changes = true;
        continue;
      }
      for (const Region& inner : regions(source[value].op)) changes |= run(inner) != inner;
    }
    if (!changes) return done_[region] = tile_stages(region);
    Builder rebuilt;
    const Values results = replay(
        rebuilt, source, parameters_like(rebuilt, source), [&](Value value, Values operands) {
          Op op = source[value].op;
          if (has_program_regions(source[value])) {
            if (loops[value])
              return add_tiled_loop(rebuilt, source, value, *loops[value], operands);
            for (Region* inner : regions(op)) *inner = done_.at(*inner);
          }
          return clone(rebuilt, source, value, std::move(op), std::move(operands));
        });
    return done_[region] = tile_stages(std::move(rebuilt).finish(results));
  }

 private:
  static bool has_program_regions(const Node& node) {
    return node.is<While>() || node.is<Case>() || node.is<Call>();
  }

  HashMap<Region, Region> done_;
};

}  // namespace

Region form_tiles(const Region& main) { return Tiler().run(main); }

}  // namespace pronghorn::schedule
