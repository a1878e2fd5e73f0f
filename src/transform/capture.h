#pragma once

#include <deque>

#include "base/hash_map.h"
#include "graph/ops.h"

namespace pronghorn::transform {

// Builds regions that take the same parameters, and brings values into them from outside. What is
// cheaper to make again than to load, such as a constant or a broadcast, is made again inside.
class Capture {
 public:
  // If `repeats`, the regions run many times, so it pays to rearrange what they read beforehand.
  Capture(graph::Builder& outer, size_t regions, bool repeats)
      : outer_(outer), inner_(regions), known_(regions), repeats_(repeats) {}

  graph::Builder& inner(size_t region) { return inner_[region]; }
  // What the op must be passed, in the order of the parameters.
  const graph::Values& operands() const { return operands_; }

  // Adds a parameter of this type to each region, for which `operand` is passed.
  size_t add_parameter(graph::Value operand, const ArrayType& type);
  graph::Value parameter(size_t region, size_t index) const {
    return inner_[region].function().parameters[index];
  }

  // The outer value, as a value of the region.
  graph::Value import(size_t region, graph::Value value);

 private:
  bool is_made_inside(graph::Value value) const;

  graph::Builder& outer_;
  std::deque<graph::Builder> inner_;
  std::vector<HashMap<graph::Value, graph::Value>> known_;
  HashMap<graph::Value, size_t> captured_;
  graph::Values operands_;
  bool repeats_;
};

}  // namespace pronghorn::transform
