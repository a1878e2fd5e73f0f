#pragma once

#include <absl/container/inlined_vector.h>

#include <span>

#include "sharding/factors.h"
#include "sharding/reshard.h"

namespace pronghorn::sharding {

using Shardings = absl::InlinedVector<Sharding, 3>;
using Shards = absl::InlinedVector<Shard, 2>;

// A way for each device to do its part of one op, other than control flow.
class LocalOp {
 public:
  // Chooses the way that suits how the operands are divided now and how the results are wanted.
  LocalOp(const graph::Function& function, graph::Value value, const Shardings& operands,
          const Shardings& results);

  // How it needs an operand.
  Sharding operand(int index) const;
  // Axes along which operands are declared to be unreduced, and stay so through this linear op.
  AxisSet carried() const { return carried_; }

  // Takes the operands' pieces. The results may be divided otherwise than was wanted.
  Shards build(graph::Builder& builder, const Resharder& resharder, graph::Values pieces) const;

 private:
  using Assignments = absl::InlinedVector<Assignment, 3>;

  void find_carried(const Shardings& operands);
  void assign(const Shardings& operands, const Shardings& results);
  void offer(int factor, const MeshAxes& axes);
  void offer_each(const Assignment& axes, std::initializer_list<Factor::Kind> kinds);
  void offer_to_make_terms(const Assignments& current);
  void offer_to_stay(const Assignments& current);

  int64_t size_of(int array) const;
  AxisSet axes_of(Factor::Kind kind) const;
  Sharding sharding_of(int array) const;
  std::vector<ArrayType> piece_types() const;
  bool is_sum() const;

  graph::Tensor read(const Resharder& resharder, graph::Tensor source, graph::AffineMap map,
                     graph::Starts starts, std::span<const graph::Value> start_values) const;
  graph::Values scatter(graph::Builder& builder, const Resharder& resharder,
                        graph::Values pieces) const;
  graph::Values reduce(graph::Builder& builder, const Resharder& resharder,
                       graph::Values pieces) const;

  const graph::Function& function_;
  graph::Value value_;
  const graph::Node& node_;
  int first_result_;  // among the op's arrays
  Factors factors_;
  const Mesh* mesh_ = nullptr;
  Assignment assignment_;
  AxisSet used_ = 0;  // by the assignment, or as carried
  AxisSet carried_ = 0;
  absl::InlinedVector<bool, 8> carries_;  // by operand
};

// The foreign call `op` on arrays of other types: its operands' and then its results'.
graph::Library on_pieces(graph::Library op, std::span<const ArrayType> types);

}  // namespace pronghorn::sharding
