#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/target.h"
#include "loops/repack.h"
#include "schedule/storage.h"

namespace pronghorn::schedule {

// Collects the steps of one region, and makes those that are nests: groups of writes, and the
// copies that put values where other steps want them.
class BlockWriter {
 public:
  BlockWriter(const graph::Function& function, const std::vector<bool>& stored, Storage& storage,
              Layouts& layouts, const Target& target, bool repacks)
      : function_(function),
        stored_(stored),
        storage_(storage),
        layouts_(layouts),
        target_(target),
        repacks_(repacks) {}

  Block& block() { return block_; }

  Address address(graph::Value value, const Placement& placement, bool is_written = false) const {
    return {placement.buffer, placement.offset * byte_width(type(value).dtype), is_written};
  }

  // Where the value can be read, which for a view is inside its operand.
  Placement locate(graph::Value value);
  Address locate_row_major(graph::Value value);
  // An array that came row-major is worth one copy into the layout that suits vectors.
  Placement locate_for_many_reads(graph::Value value);

  // Gives `result` memory that holds the value of `operand`: the operand's own, if it dies here.
  void start_from(graph::Value result, graph::Value operand);
  // The same, for two types that need only agree in bytes.
  void start_row_major_from(graph::Value result, graph::Value operand);

  void add_writes(const Group& group);
  // A parallel move: no destination is written while another move still has to read it.
  void move_results(std::span<const Placement> destinations);

 private:
  const ArrayType& type(graph::Value value) const { return function_.type(value); }
  bool is_row_major(graph::Value value, const Placement& placement) const;
  void add_step(NestBuilder& builder, size_t whole_rows,
                std::optional<Address> destination = std::nullopt);
  void add_repacking(loops::Repacking copy, std::vector<Address>& arrays);
  void copy(graph::Value value, const Placement& to);
  Placement staged(graph::Value value);
  bool rename(const Group& group);

  const graph::Function& function_;
  const std::vector<bool>& stored_;
  Storage& storage_;
  Layouts& layouts_;
  const Target& target_;
  bool repacks_;
  Block block_;
};

}  // namespace pronghorn::schedule
