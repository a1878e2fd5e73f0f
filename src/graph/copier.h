#pragma once

#include <optional>
#include <vector>

#include "graph/builder.h"

namespace pronghorn::graph {

// Rebuilds a function in another order. A value that was neither added nor set is copied when it is
// first needed, which recurses as deep as such values are chained.
class Copier {
 public:
  explicit Copier(const Function& source);

  // What `value` became.
  Value get(Value value);
  Values get(const Values& values);

  // Copies the node now.
  void add(Value value);
  // Says what replaces the node's results.
  void set(Value value, const Values& results);

  Region finish() &&;

  Builder builder;

 private:
  const Function& source_;
  std::vector<std::optional<Value>> copies_;
};

}  // namespace pronghorn::graph
