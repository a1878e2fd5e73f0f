#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "base/hash_map.h"
#include "graph/ops.h"

namespace pronghorn::transform {

// The base of passes that replace each value by one or two "parts" of other element types, in
// parameters and results too.
class Retyper {
 public:
  virtual ~Retyper() = default;

  // Rewrites the region and those inside it, each only once.
  graph::Region run(const graph::Region& region);

 protected:
  using Parts = absl::InlinedVector<graph::Tensor, 2>;

  // A node that has an affected operand or result.
  struct Site {
    graph::Builder& builder;
    const graph::Function& source;
    graph::Value value;
    graph::Op op;  // with its regions rewritten
    absl::InlinedVector<Parts, 3> operands;

    const graph::Node& node() const { return source[value]; }
    DType operand_dtype(size_t index) const { return source.type(node().operands[index]).dtype; }
  };

  virtual bool affects(DType dtype) const = 0;
  virtual absl::InlinedVector<DType, 2> part_dtypes(DType dtype) const = 0;
  // The parts of all the node's results.
  virtual Parts lower(Site& site) = 0;

  // The same op on the parts of all the operands.
  Parts copy(Site& site) const;
  // Adds a node of any op.
  static Parts add(graph::Builder& builder, graph::Op op, graph::Values operands,
                   std::span<const ArrayType> results);

 private:
  bool needs_lowering(const graph::Function& source, graph::Value value) const;
  graph::Region rebuild(const graph::Function& source);

  HashMap<graph::Region, graph::Region> done_;
};

}  // namespace pronghorn::transform
