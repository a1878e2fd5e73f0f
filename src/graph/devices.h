#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/mesh.h"
#include "graph/ops.h"

// What the ops that speak of several devices say. A device is named by its index in the run.
namespace pronghorn::graph {

// A sharding as the program asks for it, which may leave the compiler some choice.
struct ShardingRequest {
  static ShardingRequest any(int64_t rank) { return {Sharding::whole(rank), ~uint64_t{0}}; }

  Sharding sharding;
  uint64_t open = 0;   // a bit for each axis of the array that may be divided further
  AxisSet barred = 0;  // axes of the mesh that may not be added

  bool is_open(int64_t axis) const { return (open >> axis & 1) != 0; }
};

struct ShardingNote {
  enum class Kind : uint8_t {
    kConstraint,  // the result is divided as requested
    kEnter,       // the result is this device's piece along the request's axes
    kLeave,       // the operand is
    kGroup,       // the operand is divided like the others of its group
  };

  Kind kind = Kind::kConstraint;
  ShardingRequest request;
  int64_t group = 0;
};

struct BoundarySharding {
  std::shared_ptr<Meshes> meshes;  // which every sharding of the program points into
  // As in the signature; nothing where the program does not say.
  std::vector<std::optional<ShardingRequest>> parameters;
  std::vector<std::optional<ShardingRequest>> results;
};

struct CallSharding {
  static constexpr int64_t kNoFactor = -1;

  std::optional<int64_t> only_partition;  // which makes the call for all
  bool takes_pieces = false;              // however its operands happen to be divided
  // Axes that have the same factor are best divided alike. The call needs all but its batch whole.
  std::vector<bool> is_batch_factor;
  // For each operand and then each result: the factor of each axis, and the order of those axes as
  // the handler is told them.
  std::vector<Dims> factor_numbers;
  std::vector<Dims> told_order;
};

struct CollectiveSpec {
  enum class Kind : uint8_t {
    kAllGather,      // joins the group's operands along `joined_axis`
    kAllReduce,      // combines them, in the group's order
    kReduceScatter,  // and gives each member its slice along `split_axis`
    kAllToAll,       // joins, from each member's operand, the slice that is this device's
    kPermute,
  };

  Kind kind;
  std::vector<Dims> groups;  // of one size, holding each device once
  int64_t split_axis = 0;
  int64_t joined_axis = 0;
  Primitive combiner = Primitive::kAdd;
  Dims sources;  // in place of groups for kPermute, by device; -1 gives zeros

  bool splits() const { return kind == Kind::kReduceScatter || kind == Kind::kAllToAll; }
  bool joins() const { return kind == Kind::kAllGather || kind == Kind::kAllToAll; }
};

std::string to_string(const ShardingNote& note);
std::string to_string(const CollectiveSpec& spec);

Tensor annotate(Tensor x, ShardingNote note);
Tensor collective(Tensor x, CollectiveSpec spec);
// The operands of the device's group, along a new first axis.
Tensor gather_stack(Tensor x, std::vector<Dims> groups);
// This device's entry of `values`, as a scalar.
Tensor per_device(Builder& builder, const Dims& values, DType dtype);

}  // namespace pronghorn::graph
