#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "graph/devices.h"
#include "sharding/factors.h"

namespace pronghorn::sharding {

// One array's sharding, while it is being worked out.
using Cell = int32_t;
inline constexpr Cell kNoCell = -1;

// Arrays whose shardings should agree.
struct Link {
  // Where two shardings compete for an array, the one that comes through an earlier stage wins.
  // These are Shardy's stages, so that results are divided as they are on XLA.
  enum Stage : uint8_t { kSoleUse, kSameElements, kIndependentAxes, kAllAxes, kBroadcastForwards };

  Factors factors;
  absl::InlinedVector<Cell, 4> cells;  // operands, then results
  int operands = 1;
  Stage stage = kSoleUse;
  bool is_broadcast = false;  // which at first tells only its operand
};

// Extends each cell's open axes with what its links say, until nothing changes.
class Solver {
 public:
  Cell add(graph::ShardingRequest request);
  void add(Link link);
  graph::ShardingRequest& operator[](Cell cell) { return cells_[cell]; }
  const graph::ShardingRequest& operator[](Cell cell) const { return cells_[cell]; }

  // Follows the newest link at once, so that it has the first say.
  void follow_last_link();
  void solve();

 private:
  void settle(Link::Stage stage);
  void follow(const Link& link, Link::Stage stage);
  bool extend(const Link& link, int array, int factor, const Mesh& mesh, const MeshAxes& axes);

  std::vector<graph::ShardingRequest> cells_;
  std::vector<absl::InlinedVector<int32_t, 4>> links_of_;  // by cell
  std::vector<Link> links_;
  std::deque<int32_t> queue_;
  std::vector<bool> is_queued_;
};

}  // namespace pronghorn::sharding
