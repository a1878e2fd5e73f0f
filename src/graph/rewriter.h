#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "base/hash_map.h"
#include "graph/builder.h"

namespace pronghorn::graph {

// The types of the results of the node `value`: its own, or a tuple op's.
std::vector<ArrayType> result_types(const Function& function, Value value);

// Adds a node like `source[value]`, but with this op and these operands, and returns its results.
Values clone(Builder& builder, const Function& source, Value value, Op op, Values operands);

// Walks `source` with its parameters bound to `arguments`, and returns what its results became.
// `visit` is given each other node, bar Result nodes, with what its operands became, and returns
// what its results become.
Values replay(Builder& builder, const Function& source, std::span<const Value> arguments,
              absl::FunctionRef<Values(Value value, Values operands)> visit);

// New parameters with the types of the parameters of `source`.
Values parameters_like(Builder& builder, const Function& source);

// The base of passes that replace each node by others of the same result types.
class Rewriter {
 public:
  virtual ~Rewriter() = default;

  // Rewrites the region and those inside it, innermost first, and each only once.
  Region run(const Region& region);

 protected:
  // Called before the nodes of `source` are rewritten, and after its regions are. Returning false
  // says that rewrite() would change nothing, so the function may be kept as it is.
  virtual bool enter(const Function& /*source*/) { return true; }

  // The results that replace those of `source[value]`, given its op with rewritten regions and its
  // rewritten operands. It is not called for parameters or Result nodes.
  virtual Values rewrite(Builder& builder, const Function& source, Value value, Op op,
                         Values operands) = 0;

  // Of a function that is being rewritten.
  bool is_loop_body(const Function& source) const { return loop_bodies_.contains(&source); }

 private:
  HashMap<Region, Region> done_;
  HashSet<const Function*> loop_bodies_;
};

}  // namespace pronghorn::graph
