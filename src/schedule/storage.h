#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "schedule/fusion.h"
#include "schedule/layout.h"
#include "schedule/plan.h"

namespace pronghorn::schedule {

// A region's parameter: where it is, and whether the region may overwrite it.
struct Binding {
  Placement placement;
  bool is_owned = false;
};

// Gives the stored values of one region their memory, group by group. A write reuses memory only if
// every other read of it comes earlier, or reads the same element at the same point.
class Storage {
 public:
  Storage(const graph::Function& function, const std::vector<bool>& stored,
          std::span<const Group> groups, std::span<const Binding> parameters,
          std::span<const Placement> destinations, Procedure& procedure, Layouts& layouts,
          bool works_in_place);

  // Moves on to the next group; after the last comes the return.
  void advance() { ++now_; }

  bool is_placed(graph::Value value) const { return states_[value].placement.has_value(); }
  const Placement& placement(graph::Value value);
  // Whether a later group, or the return, reads the value.
  bool outlives_group(graph::Value value) const { return states_[value].last_read > now_; }
  // Whether the current group may overwrite the value: it is the last reader, and reads it once.
  bool is_dying(graph::Value value) const;

  // Whether the piece's source was put straight where the write would copy it.
  bool is_done(const Write& write) const { return states_[write.source].piece == &write; }

  void place(graph::Value value, const Placement& placement);
  // In its destination if that is free, or else in a new temporary.
  void allocate(graph::Value value, bool needs_row_major = false);
  // As allocate(), for a value that the current nest writes pointwise, so that a destination which
  // the nest reads pointwise will do too. Says whether that was needed.
  bool allocate_pointwise(graph::Value value);
  // Puts the value over an input that the current group is the last to need, if that is its
  // destination.
  bool allocate_over(graph::Value value, graph::Value input);

  Placement temporary(const ArrayType& type, Dims strides);

 private:
  struct State {
    std::optional<Placement> placement;
    std::optional<Placement> destination;  // where it would spare a copy later
    const Write* piece = nullptr;  // its last reader, which would copy it into a larger value
    int64_t last_read = -1;
    int64_t reads_then = 0;  // by its last reader
    bool is_owned = false;
  };

  void note_read(graph::Value value, int64_t time);
  void pass_destination_back(graph::Value value, int64_t time);
  void place_as_piece(graph::Value value, const Write& piece);
  int64_t busy_until(BufferId buffer) const;

  const graph::Function& function_;
  std::span<const Group> groups_;
  Procedure& procedure_;
  Layouts& layouts_;
  bool works_in_place_;
  std::vector<State> states_;
  HashMap<BufferId, int64_t> busy_until_;
  int64_t now_ = 0;
};

}  // namespace pronghorn::schedule
