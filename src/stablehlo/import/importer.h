#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "stablehlo/import/scope.h"
#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo {

using Leaves = absl::InlinedVector<const Type*, 2>;

class ShardingReader;

// Walks a program and lowers each operation by its rule.
class Importer {
 public:
  Importer(const Program& program, ShardingReader& shardings);

  const Program& program() const { return program_; }
  ShardingReader& shardings() const { return shardings_; }
  const Type& type(ValueId value) const { return *program_.value_types[value]; }
  // The arrays of `values`, with tuples flattened.
  Leaves leaves(ValueRange values) const;
  // The user's line for the operation being lowered, or else for the nearest one around it.
  const std::string& location() const { return program_.locations[location_].line; }

  const Operation& definition(std::string_view function) const;
  // One copy, however many constants share these elements.
  const Bytes& constant_data(const Elements& elements);
  // Imported when first asked for.
  Region function(std::string_view name);
  // A function whose shapes depend on its arguments is lowered in place instead.
  Tensors call(Scope& scope, std::string_view name, std::span<const Tensor> arguments);
  // Whether some loop holds the operation, or calls a function that leads to it.
  bool is_in_loop(const Operation& op);

  // Whether any operation so far waits for the host.
  bool waits_for_host() const { return waits_for_host_; }
  void note_waiting() { waits_for_host_ = true; }

  // Parameters of the types of the block's arguments.
  Tensors parameters(Scope& scope, const Block& block);
  // Lowers the block into `scope`, and returns what it returns.
  Tensors inline_block(Scope& scope, const Block& block, std::span<const Tensor> arguments);

 private:
  struct Function {
    const Operation* definition = nullptr;
    Region region;
    int height = 0;  // how deeply it nests
    bool is_started = false;
    std::optional<bool> is_polymorphic;
  };

  bool is_polymorphic(const Block& body) const;
  void lower(Scope& scope, const Operation& op);
  void reach_depth(int depth);
  void bind(ValueRange values, std::span<const Tensor> arrays);
  Tensors operands(Scope& scope, const Operation& op);

  const Program& program_;
  ShardingReader& shardings_;
  HashMap<std::string_view, Function> functions_;
  HashMap<const Elements*, Bytes> constants_;
  std::vector<Tensors> bindings_;                      // by value
  std::optional<HashSet<const Operation*>> in_loops_;  // found when first asked for
  uint32_t location_ = 0;
  int depth_ = 0;
  int deepest_ = 0;
  bool waits_for_host_ = false;
  int repeating_ = 0;  // how many calls being lowered in place are around this point
  int64_t repeated_operations_ = 0;
};

}  // namespace pronghorn::stablehlo
