#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "graph/graph.h"

namespace pronghorn::graph {

// Builds a function. Each node is checked against its op's rules (INVALID_ARGUMENT), simplified and
// merged with an equal one as it is added, so the value returned may be an earlier or another op's.
// References to nodes and types last until the next node is added.
class Builder {
 public:
  const Function& function() const { return function_; }
  const Node& node(Value value) const { return function_[value]; }
  ArrayType type(Value value) const { return function_.type(value); }
  Dims shape(Value value) const { return function_.type(value).shape; }
  DType dtype(Value value) const { return function_.type(value).dtype; }
  int64_t rank(Value value) const { return function_.type(value).rank(); }

  // The location of the nodes added from now on.
  void set_location(Location location) { location_ = location; }
  Location location() const { return location_; }

  // May be called at any point, which is how a region captures a value.
  Value parameter(ArrayType type);

  Value add(Op op, Values operands, ArrayType type);
  Values add_tuple(Op op, Values operands, std::span<const ArrayType> types);

  // Adds the body of `callee` in place, and returns its results.
  Values inline_call(const Function& callee, std::span<const Value> arguments);

  // Drops what neither the results nor an effect needs.
  Region finish(std::span<const Value> results) &&;

 private:
  Value intern(Node node, std::span<const ArrayType> results);

  Function function_;
  HashMap<size_t, Value> by_hash_;
  Location location_ = 0;
};

}  // namespace pronghorn::graph
