#pragma once

#include <optional>
#include <vector>

#include "base/hash_map.h"
#include "graph/graph.h"

namespace pronghorn::schedule {

// Partitions the axes of all values in a loop into classes that are sliced together or not at all.
class AxisClasses {
 public:
  explicit AxisClasses(const graph::While& loop) { add_loop(loop); }

  size_t find(const graph::Function& function, graph::Value value, int64_t axis);

  // The units that every axis of the class can be cut into, or 1 if the class cannot be sliced.
  int64_t extent(size_t root) const { return extents_[root]; }
  bool has_products() const { return has_products_; }

  // Whether all loop state, in inner loops too, has `length` elements in the axes after this one.
  bool has_long_rows(size_t lanes, int64_t length);

  // For each region and value, its axis in the class or kWhole. Nothing if some value has two.
  std::optional<HashMap<const graph::Function*, Dims>> members(size_t wanted);

 private:
  struct Ref {
    const graph::Function& function;
    graph::Value value;
  };

  size_t root(size_t id);
  void unite(size_t a, size_t b);
  void unite_all(Ref a, Ref b);

  void add_loop(const graph::While& loop);
  void add_function(const graph::Function& function, std::optional<graph::Value> exempt);
  void add_regions(const graph::Function& function, graph::Value value);
  void add_op(const graph::Function& function, graph::Value value);

  HashMap<const graph::Function*, std::vector<size_t>> first_axis_;  // by value
  std::vector<Ref> states_;
  std::vector<size_t> parents_;
  std::vector<int64_t> extents_;
  bool has_products_ = false;
};

}  // namespace pronghorn::schedule
