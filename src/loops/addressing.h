#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "loops/code_builder.h"
#include "loops/nest.h"

namespace pronghorn::loops {

// The widest step between lanes that is served by whole-vector accesses and shuffles.
inline constexpr int64_t kMaxInterleave = 4;

// Stores with longer steps, up to this one, are transposed into a short vector for each lane.
inline constexpr int64_t kMaxRecord = 8;

// Turns indices into instructions, choosing for each access the cheapest form that its lanes allow.
class Addressing {
 public:
  Addressing(CodeBuilder& code, IndexAlgebra& algebra, std::span<const Nest::Array> arrays,
             std::span<const Pointer> bases)
      : code_(code), algebra_(algebra), arrays_(arrays), bases_(bases) {}

  // Says that `ref`, a scalar or a vector, holds `scale` times the variable.
  void bind(Atom variable, Ref ref, int64_t scale = 1) { bindings_[variable] = {ref, scale}; }
  // Starts on vectors of `lanes`, and returns the lane number.
  Index set_lanes(int lanes);
  int lanes() const { return lanes_; }

  Ref value(const Index& index, DType dtype);
  bool varies_by_lane(const Index& index) const;

  // A scalar if all lanes read one element. `row` is given inside a square tile: the access is that
  // many elements past the first of as many adjacent ones as there are lanes.
  Ref load(uint32_t array, const Index& offset, std::optional<int> row = std::nullopt);
  // It may be held back until flush(), to be joined with its neighbours.
  void store(uint32_t array, const Index& offset, Ref value);
  void flush();

  // Where the lanes are adjacent and ascending, or there is only one.
  std::optional<Pointer> contiguous(uint32_t array, const Index& offset);
  Pointer lane_pointer(uint32_t array, const Index& offset, int lane);

 private:
  struct Binding {
    Ref ref;
    int64_t scale;
  };
  // offset = uniform + step * lane + irregular
  struct Split {
    Index uniform;
    int64_t step = 0;
    Index irregular;
  };
  struct PendingStore {
    uint32_t array;
    Split offset;
    Ref value;
  };

  bool varies(Atom atom) const;
  Split split(const Index& offset) const;
  DType dtype_for(const Index& index) const;
  Ref term_value(Index::Term term, DType dtype);
  Ref lane_offsets(const Split& offset);
  Pointer pointer(uint32_t array, const Index& uniform);
  Pointer lane_pointer(uint32_t array, const Split& offset, int lane);
  Ref reversed(Ref vector);
  std::vector<Ref> transposed(std::vector<Ref> rows);
  Ref load_interleaved(uint32_t array, const Split& offset);

  void store_transposed(uint32_t array, const Split& offset, std::vector<Ref> members);
  size_t store_neighbours(std::span<const PendingStore> stores);

  CodeBuilder& code_;
  IndexAlgebra& algebra_;
  std::span<const Nest::Array> arrays_;
  std::span<const Pointer> bases_;
  HashMap<Atom, Binding> bindings_;
  int lanes_ = 1;
  std::optional<Atom> lane_;
  std::vector<PendingStore> pending_;
};

}  // namespace pronghorn::loops
