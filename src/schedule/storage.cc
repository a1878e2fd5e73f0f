#include "schedule/storage.h"

#include <algorithm>

#include "base/error.h"

namespace pronghorn::schedule {

using namespace graph;

namespace {

bool joins_tiles(const Function& function, const Write& write) {
  const Node& source = function[write.source];
  return function[write.node].is<Concatenate>() && source.is<Result>() &&
         function[source.operands[0]].is<Tiled>();
}

}  // namespace

Storage::Storage(const Function& function, const std::vector<bool>& stored,
                 std::span<const Group> groups, std::span<const Binding> parameters,
                 std::span<const Placement> destinations, Procedure& procedure, Layouts& layouts,
                 bool works_in_place)
    : function_(function),
      groups_(groups),
      procedure_(procedure),
      layouts_(layouts),
      works_in_place_(works_in_place),
      states_(function.size()) {
  for (int64_t time = 0; time < std::ssize(groups); ++time) {
    for (const Read& read : groups[time].reads) note_read(read.value, time);
  }
  for (size_t i = destinations.size(); i-- > 0;) {
    const Value result = function.results[i];
    if (stored[result]) note_read(result, std::ssize(groups));
    if (works_in_place) states_[result].destination = destinations[i];
  }
  for (int64_t time = std::ssize(groups); time-- > 0;) {
    const Group& group = groups[time];
    if (group.writes.empty()) pass_destination_back(group.op, time);
    for (const Write& write : group.writes) {
      pass_destination_back(write.node, time);
      if (works_in_place && joins_tiles(function, write) &&
          states_[write.source].last_read == time) {
        states_[write.source].piece = &write;
      }
    }
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    place(function.parameters[i], parameters[i].placement);
    states_[function.parameters[i]].is_owned = parameters[i].is_owned;
  }
}

void Storage::note_read(Value value, int64_t time) {
  State& state = states_[value];
  state.reads_then = state.last_read == time ? state.reads_then + 1 : 1;
  state.last_read = time;
}

// What will be overwritten or merely renamed should already be where the result belongs.
void Storage::pass_destination_back(Value value, int64_t time) {
  const Node& node = function_[value];
  const auto pass = [&](Value operand, const std::optional<Placement>& destination) {
    State& state = states_[operand];
    if (!state.destination && state.last_read == time) state.destination = destination;
  };
  for (uint32_t i = 0; i < node.result_count; ++i) {
    const int64_t operand = reusable_operand(node, i);
    const Value result = result_of(value, i);
    if (operand >= 0 && function_.type(node.operands[operand]) == function_.type(result)) {
      pass(node.operands[operand], states_[result].destination);
    }
  }
  if (states_[value].destination && is_rearrangement(function_, node)) {
    const auto behind = place_behind(function_, node, *states_[value].destination);
    // A nest would only move the cost of a transpose elsewhere.
    const Node& operand = function_[node.operands[0]];
    if (behind && (operand.is<Dot>() || behind->strides == dense_strides(operand.type.shape))) {
      pass(node.operands[0], behind);
    }
  }
}

const Placement& Storage::placement(Value value) {
  std::optional<Placement>& placement = states_[value].placement;
  if (!placement) {
    const Node& node = function_[value];
    PRONGHORN_CHECK(node.is<Constant>());
    placement = {static_cast<BufferId>(procedure_.buffers.size()), 0,
                 dense_strides(node.type.shape)};
    procedure_.buffers.push_back(
        {Buffer::Kind::kConstant, node.type.bytes(), 0, node.as<Constant>().data});
  }
  return *placement;
}

bool Storage::is_dying(Value value) const {
  const State& state = states_[value];
  return works_in_place_ && state.is_owned && state.last_read == now_ && state.reads_then == 1;
}

int64_t Storage::busy_until(BufferId buffer) const {
  const auto found = busy_until_.find(buffer);
  return found == busy_until_.end() ? -2 : found->second;
}

void Storage::place(Value value, const Placement& placement) {
  State& state = states_[value];
  state.placement = placement;
  state.is_owned = true;
  const int64_t written = function_[value].is<Parameter>() ? -1 : now_;
  busy_until_[placement.buffer] =
      std::max({busy_until(placement.buffer), state.last_read, written});
}

Placement Storage::temporary(const ArrayType& type, Dims strides) {
  procedure_.buffers.push_back({Buffer::Kind::kTemporary, type.bytes()});
  return {static_cast<BufferId>(procedure_.buffers.size() - 1), 0, std::move(strides)};
}

// The memory belongs to the whole, so nothing may overwrite the piece.
void Storage::place_as_piece(Value value, const Write& piece) {
  if (!is_placed(piece.node)) allocate(piece.node);
  Placement part = placement(piece.node);
  for (size_t axis = 0; axis < part.strides.size(); ++axis) {
    part.offset += piece.map.offsets[axis] * part.strides[axis];
    if (piece.shape[axis] == 1) part.strides[axis] = 0;
  }
  states_[value].placement = std::move(part);
}

void Storage::allocate(Value value, bool needs_row_major) {
  if (const Write* piece = states_[value].piece) return place_as_piece(value, *piece);
  const ArrayType& type = function_.type(value);
  const std::optional<Placement>& destination = states_[value].destination;
  if (destination && busy_until(destination->buffer) < now_ &&
      (!needs_row_major || destination->strides == dense_strides(type.shape))) {
    return place(value, *destination);
  }
  place(value, temporary(type, needs_row_major ? dense_strides(type.shape)
                                               : layouts_.strides(function_, value)));
}

bool Storage::allocate_pointwise(Value value) {
  const std::optional<Placement>& destination = states_[value].destination;
  std::optional<Value> overwritten;
  bool is_safe = destination.has_value();
  for (const Read& read : groups_[now_].reads) {
    if (!is_safe || placement(read.value).buffer != destination->buffer) continue;
    is_safe = read.is_pointwise && read.value == overwritten.value_or(read.value);
    overwritten = read.value;
  }
  if (is_safe && overwritten && allocate_over(value, *overwritten)) return true;
  allocate(value);
  return false;
}

bool Storage::allocate_over(Value value, Value input) {
  State& old = states_[input];
  const ArrayType& type = function_.type(value);
  const ArrayType& old_type = function_.type(input);
  if (!old.is_owned || !old.placement || states_[value].destination != old.placement ||
      busy_until(old.placement->buffer) != now_ || type.shape != old_type.shape ||
      type.bytes() != old_type.bytes()) {
    return false;
  }
  old.is_owned = false;
  place(value, *old.placement);
  return true;
}

}  // namespace pronghorn::schedule
