#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <vector>

#include "graph/graph.h"
#include "loops/nest.h"

namespace pronghorn::schedule {

// A loop over `shape` that fills all or part of a stored value.
struct Write {
  enum class Kind : uint8_t {
    kCompute,  // node[i], by its own formula
    kPiece,    // node[map(i)] = source[i]
    kFill,     // node[map(i)] = source[map(i)], or a scalar source
    kRunning,
    kReduce,
    kScatter
  };
  Kind kind;
  graph::Value node;
  Dims shape;
  graph::Value source = 0;
  graph::AffineMap map;
  bool follows_previous = false;  // it overwrites some of the previous write's elements

  // Whether point i writes element i and no other.
  bool is_pointwise() const { return kind == Kind::kCompute || kind == Kind::kRunning; }
};

// The writes that produce the stored value or tuple op `value`; none if no loop nest does.
std::vector<Write> writes_for(const graph::Function& function, graph::Value value);

// The stored values that the write fills.
graph::Values targets_of(const graph::Function& function, const Write& write);

// The points of a nest in row-major order, cut into axes finely enough for each of its writes.
class Domain {
 public:
  Domain() = default;
  Domain(const graph::Function& function, const Write& write);

  // The domain that serves the writes of both, if there is one.
  std::optional<Domain> merged(const Domain& other) const;

  // The extent of the innermost axis if all points are independent, or else 0.
  int64_t row_length() const { return sequential_.empty() && cuts_.size() > 1 ? cuts_[1] : 0; }
  // Adds the axes to the nest, and returns a point's row-major position.
  loops::Index instantiate(loops::Nest& nest) const;

 private:
  // The axes whose strides lie in [first, second).
  using Span = std::pair<int64_t, int64_t>;

  Dims cuts_ = {1};  // ascending: each axis's stride, and then the number of points
  absl::InlinedVector<Span, 2> sequential_;
  loops::Nest::Role role_ = loops::Nest::Role::kParallel;  // of the sequential axes
  bool stands_alone_ = false;
};

// The axes of a scatter's updates along which two may hit one element.
Dims colliding_axes(const graph::Function& function, const graph::Node& scatter);

}  // namespace pronghorn::schedule
