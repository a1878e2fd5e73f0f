#pragma once

#include <deque>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "sharding/solver.h"

// Decides how each array of a program is best divided, from the few that the program speaks of.
namespace pronghorn::sharding {

// For one place where a function is used.
struct FunctionPlan {
  // By value. Scalars have none, nor have arrays that are made from nothing in a few steps: each
  // user gets those as it wants them.
  std::vector<Cell> cells;
  std::vector<bool> is_generated;
  // Of each op's regions. A manual region that leaves no axis of the mesh to the compiler has none.
  HashMap<graph::Value, absl::InlinedVector<const FunctionPlan*, 2>> regions;
};

class Plan {
 public:
  // Takes a request for each of main's parameters and results.
  Plan(const graph::Function& main, int64_t partitions,
       std::span<const graph::ShardingRequest> parameters,
       std::span<const graph::ShardingRequest> results);

  const FunctionPlan& main() const { return functions_.front(); }
  // It divides the shape evenly.
  Sharding sharding(Cell cell, const Dims& shape) const;

  // These can also be written with whole axes of the program's meshes, as JAX needs.
  const std::vector<Sharding>& parameters() const { return parameters_; }
  const std::vector<Sharding>& results() const { return results_; }

 private:
  class Linker;

  Solver solver_;
  std::deque<FunctionPlan> functions_;
  std::vector<Sharding> parameters_;
  std::vector<Sharding> results_;
};

}  // namespace pronghorn::sharding
