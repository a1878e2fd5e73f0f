#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <vector>

#include "base/hash_map.h"
#include "loops/nest.h"
#include "schedule/margins.h"
#include "schedule/write.h"

namespace pronghorn::schedule {

// A stored value that a nest loads.
struct Read {
  graph::Value value;
  // Each point reads only the element that has the point's own row-major position.
  bool is_pointwise;
};
using Reads = absl::InlinedVector<Read, 4>;

// Turns writes into a nest, inlining every value that is not stored.
class NestBuilder {
 public:
  // The strides of a stored value; its array in the nest starts at its first element.
  using Strides = absl::FunctionRef<Dims(graph::Value)>;

  // The nest leaves out the `skipped` columns of the domain's rows.
  NestBuilder(const graph::Function& function, const std::vector<bool>& stored,
              const Domain& domain, Strides strides, Margins skipped = {});

  // Later writes get the value of a kCompute or kRunning one without a load, so `keep` may be
  // false.
  void add(const Write& write, bool keep = true);
  // Writes `source`, which has the domain's size, to a last array that has these strides.
  void add_copy(graph::Value source, const Dims& strides);

  // Later writes are for just this one of the skipped columns.
  void move_to_column(int64_t column);

  // The columns without which no load so far would have to choose between pieces along a row.
  Margins margins() const { return margins_; }
  const Reads& reads() const { return reads_; }
  // The value behind each of the nest's arrays.
  const graph::Values& arrays() const { return arrays_; }
  loops::Nest& nest() { return nest_; }

 private:
  using Id = loops::Nest::Id;
  using Indices = absl::InlinedVector<loops::Index, 4>;
  // A number for an index into an array, so that elementwise chains pass an integer along.
  using Point = uint32_t;

  Point intern(Indices indices);
  Point unflatten(const loops::Index& position, const Dims& shape);
  loops::Index offset(const Indices& indices, const Dims& strides);
  Indices mapped(const graph::AffineMap& map, Point point) const;

  Id emit(loops::Nest::Expression expression);
  Id apply(Primitive op, DType dtype, absl::InlinedVector<Id, 3> operands);
  Id constant(Scalar value);
  Id get(graph::Value value, Point point);
  Id load(graph::Value value, Point point);
  Id compute(graph::Value value, Point point);
  Id compute_short_reduction(const graph::Node& reduce, Point point);
  Id compute_concatenate(const graph::Node& node, Point point);
  Id compute_pad(const graph::Node& node, Point point);
  void note_middle(const loops::Index& column, int64_t width, Margins margins);
  Id choose_by_side(const loops::Index& index, absl::FunctionRef<Id()> negative,
                    absl::FunctionRef<Id()> otherwise);
  loops::Index clamped(const loops::Index& index, int64_t limit);
  Id position(const loops::Index& index, DType dtype);
  std::optional<loops::Index> as_index(Id id) const;
  std::optional<Id> fold_positions(Primitive op, DType dtype, std::span<const Id> operands);
  loops::Index start_variable(Id start, int64_t limit, bool is_valid);
  Id is_valid_start(Id start, int64_t limit);

  uint32_t array_for(graph::Value value);
  uint32_t new_array(graph::Value value, const Dims& strides);
  loops::Nest::Target target(graph::Value value, const Indices& indices, Id element);
  void add_output(loops::Nest::Output output);
  void add_reduce(const Write& write, Point point);
  void add_scatter(const Write& write, Point point);

  const graph::Function& function_;
  const std::vector<bool>& stored_;
  Strides strides_;
  loops::Nest nest_;
  loops::Index position_;
  loops::Index row_start_;
  Margins margins_;
  graph::Location location_ = 0;  // of the node being computed
  Reads reads_;
  graph::Values arrays_;
  std::vector<Dims> array_strides_;
  std::deque<Indices> points_;
  HashMap<Indices, Point> point_numbers_;
  HashMap<std::pair<graph::Value, Point>, Id> known_;
  HashMap<graph::Value, Id> own_;
  HashMap<graph::Value, uint32_t> array_numbers_;
  HashMap<graph::Value, uint32_t> read_numbers_;
  HashMap<std::pair<Id, int64_t>, loops::Atom> starts_;
};

}  // namespace pronghorn::schedule
