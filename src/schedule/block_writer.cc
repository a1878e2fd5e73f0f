#include "schedule/block_writer.h"

#include <algorithm>

#include "base/hash_map.h"
#include "loops/edges.h"
#include "schedule/stored_values.h"

namespace pronghorn::schedule {

using namespace graph;

bool BlockWriter::is_row_major(Value value, const Placement& placement) const {
  return placement.strides == dense_strides(type(value).shape);
}

// A copy's own array is not that of its value, but `destination`. Any outputs past the first
// `whole_rows` are edges.
void BlockWriter::add_step(NestBuilder& builder, size_t whole_rows,
                           std::optional<Address> destination) {
  Step step;
  for (Value value : builder.arrays()) {
    step.arrays.push_back(storage_.is_placed(value) || stored_[value]
                              ? address(value, storage_.placement(value))
                              : Address{});
  }
  if (destination) step.arrays.back() = *destination;
  for (const loops::Nest::Output& written : builder.nest().outputs) {
    for (const auto& target : written.targets) step.arrays[target.array].is_written = true;
  }
  remove_unused(builder.nest());
  normalize_axes(builder.nest());
  std::optional<loops::Nest> edges;
  if (builder.nest().outputs.size() > whole_rows) edges = take_edges(builder.nest(), whole_rows);
  if (repacks_) {
    for (loops::Repacking& copy : repack_loads(builder.nest(), target_))
      add_repacking(std::move(copy), step.arrays);
  }
  step.action = RunNest{std::move(builder.nest()), std::move(edges)};
  block_.push_back(std::move(step));
}

// Appends the copy's results to the `arrays` of the nest that it serves.
void BlockWriter::add_repacking(loops::Repacking copy, std::vector<Address>& arrays) {
  Step step{.arrays = {{arrays[copy.source].buffer, arrays[copy.source].bytes}},
            .location = copy.nest.outputs[0].location};
  for (const auto& [dtype, size] : std::span(copy.nest.arrays).subspan(1)) {
    arrays.push_back({storage_.temporary({dtype, {size}}, {1}).buffer});
    step.arrays.push_back({arrays.back().buffer, 0, true});
  }
  normalize_axes(copy.nest);
  step.action = RunNest{std::move(copy.nest)};
  block_.push_back(std::move(step));
}

void BlockWriter::copy(Value value, const Placement& to) {
  if (type(value).size() == 0 || is_arbitrary(function_, value)) return;
  const Domain domain(function_, {Write::Kind::kCompute, value, type(value).shape});
  const auto strides = [&](Value other) { return storage_.placement(other).strides; };
  NestBuilder builder(function_, stored_, domain, strides);
  builder.add_copy(value, to.strides);
  add_step(builder, 1, address(value, to, true));
}

Placement BlockWriter::staged(Value value) {
  const Placement placement = storage_.temporary(type(value), dense_strides(type(value).shape));
  copy(value, placement);
  return placement;
}

Placement BlockWriter::locate(Value value) {
  if (stored_[value]) return storage_.placement(value);
  const Node& node = function_[value];
  if (!is_index_map(node)) return staged(value);
  const std::optional<Placement> placement =
      place_through(function_, node, locate(node.operands[0]));
  return placement ? *placement : staged(value);
}

Address BlockWriter::locate_row_major(Value value) {
  const bool is_generated = !stored_[value] && !stored_[strip_index_maps(function_, value)];
  const Placement placement = is_generated ? staged(value) : locate(value);
  return address(value, is_row_major(value, placement) ? placement : staged(value));
}

Placement BlockWriter::locate_for_many_reads(Value value) {
  Placement placement = locate(value);
  const Dims preferred = layouts_.strides(function_, value);
  if (!is_row_major(value, placement) || placement.strides == preferred ||
      function_[value].is<Dot>())
    return placement;
  placement = storage_.temporary(type(value), preferred);
  copy(value, placement);
  return placement;
}

void BlockWriter::start_from(Value result, Value operand) {
  if (storage_.is_dying(operand)) return storage_.place(result, storage_.placement(operand));
  storage_.allocate(result);
  copy(operand, storage_.placement(result));
}

void BlockWriter::start_row_major_from(Value result, Value operand) {
  if (storage_.is_dying(operand) && is_row_major(operand, storage_.placement(operand)) &&
      storage_.placement(operand).offset == 0) {
    return storage_.place(
        result, {storage_.placement(operand).buffer, 0, dense_strides(type(result).shape)});
  }
  storage_.allocate(result, true);
  copy(operand, {storage_.placement(result).buffer, 0, dense_strides(type(operand).shape)});
}

// A rearrangement of a dying value is the same memory under other strides.
bool BlockWriter::rename(const Group& group) {
  const Value value = group.writes[0].node;
  const Node& node = function_[value];
  if (group.writes.size() > 1 || !is_rearrangement(function_, node) ||
      !storage_.is_dying(node.operands[0])) {
    return false;
  }
  const auto placement = place_through(function_, node, storage_.placement(node.operands[0]));
  if (!placement || !(is_row_major(value, *placement) ||
                      placement->strides == layouts_.strides(function_, value))) {
    return false;
  }
  storage_.place(value, *placement);
  return true;
}

void BlockWriter::add_writes(const Group& group) {
  if (rename(group)) return;
  const auto strides = [&](Value value) { return storage_.placement(value).strides; };
  NestBuilder builder(function_, stored_, group.domain, strides);
  std::vector<std::pair<const Write*, bool>> added;
  for (const Write& write : group.writes) {
    if (storage_.is_done(write)) continue;
    const bool is_pointwise = write.is_pointwise();
    const bool keep = !is_pointwise || storage_.outlives_group(write.node);
    const Values targets = targets_of(function_, write);
    for (size_t i = 0; keep && i < targets.size(); ++i) {
      if (write.kind == Write::Kind::kScatter) {
        start_from(targets[i], function_[write.node].operands[i]);
      } else if (is_pointwise) {
        builder.nest().in_place |= storage_.allocate_pointwise(targets[i]);
      } else if (!storage_.is_placed(targets[i])) {
        storage_.allocate(targets[i]);
      }
    }
    builder.add(write, keep);
    added.emplace_back(&write, keep);
  }
  const size_t outputs = builder.nest().outputs.size();
  if (outputs == 0) return;
  const Margins margins = builder.margins();
  const int64_t length = group.domain.row_length();
  if (margins.widest() == 0 || margins.low + margins.high + 2 > length)
    return add_step(builder, outputs);

  // Again, for the middle of the rows and then for each other column.
  NestBuilder peeled(function_, stored_, group.domain, strides, margins);
  peeled.nest().in_place = builder.nest().in_place;
  for (int64_t i = -1; i < margins.low + margins.high; ++i) {
    if (i >= 0) peeled.move_to_column(i < margins.low ? i : length - 1 - (i - margins.low));
    for (const auto& [write, keep] : added) peeled.add(*write, keep);
  }
  add_step(peeled, outputs);
}

void BlockWriter::move_results(std::span<const Placement> destinations) {
  const auto source = [&](size_t i) -> std::optional<BufferId> {
    const Value result = function_.results[i];
    return stored_[result] ? std::optional(storage_.placement(result).buffer) : std::nullopt;
  };
  std::vector<size_t> pending;
  HashMap<BufferId, int> readers;
  for (size_t i = 0; i < destinations.size(); ++i) {
    const Value result = function_.results[i];
    if (type(result).size() == 0) continue;
    if (stored_[result] && storage_.placement(result) == destinations[i]) continue;
    pending.push_back(i);
    if (source(i)) ++readers[*source(i)];
  }
  while (!pending.empty()) {
    const auto moved = std::erase_if(pending, [&](size_t i) {
      if (readers[destinations[i].buffer] > 0) return false;
      copy(function_.results[i], destinations[i]);
      if (source(i)) --readers[*source(i)];
      return true;
    });
    if (moved > 0) continue;
    const BufferId blocked = destinations[pending[0]].buffer;
    for (size_t i : pending) {
      if (source(i) == blocked) storage_.place(function_.results[i], staged(function_.results[i]));
    }
    readers[blocked] = 0;
  }
}

}  // namespace pronghorn::schedule
