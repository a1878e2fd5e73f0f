#pragma once

#include <cstdint>
#include <optional>

#include "graph/graph.h"

namespace pronghorn::schedule {

// A buffer's number within its procedure.
using BufferId = uint32_t;

// Where a value's elements are. The stride of an axis of extent 1 is 0.
struct Placement {
  BufferId buffer = 0;
  int64_t offset = 0;  // in elements, as are the strides
  Dims strides;
  bool operator==(const Placement&) const = default;
};

// The strides of a dense array whose axes lie in `order`, outermost first.
Dims dense_strides(const Dims& shape, const Dims& order);
inline Dims dense_strides(const Dims& shape) {
  return dense_strides(shape, sequence(std::ssize(shape)));
}

// The placement of the index map `node`, if strides can describe it, given its operand's.
std::optional<Placement> place_through(const graph::Function& function, const graph::Node& node,
                                       const Placement& operand);
// The placement that its operand needs for the index map `node` to have `wanted`.
std::optional<Placement> place_behind(const graph::Function& function, const graph::Node& node,
                                      const Placement& wanted);

// Whether the index map `node` takes each element of its operand exactly once.
bool is_rearrangement(const graph::Function& function, const graph::Node& node);

}  // namespace pronghorn::schedule
