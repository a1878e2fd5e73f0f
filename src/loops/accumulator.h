#pragma once

#include <optional>

#include "loops/code_builder.h"
#include "loops/nest.h"
#include "loops/scalar_function.h"

namespace pronghorn::loops {

// The state that a reduction or a running value carries along the reduced axes.
class Accumulator {
 public:
  // If `across_lanes`, the lanes are parts of one sum; otherwise each lane has its own.
  Accumulator(CodeBuilder& code, int lanes, bool across_lanes)
      : code_(&code), lanes_(lanes), across_lanes_(across_lanes) {}

  void start_reduction(const Nest::Output& output, Refs initial);
  // `values` have `lanes` lanes, which a last step may have fewer of than the others. `fresh`, if
  // given, marks those that an earlier step has not counted.
  void accumulate(const Refs& values, int lanes, Ref fresh);
  Refs finish_reduction();

  void start_running(Primitive op, DType dtype);
  // The running values of these lanes.
  Ref run(Ref value, int lanes);

  // Around the edges of a loop the state is in memory, which LLVM turns back into registers.
  void save();
  void restore();

 private:
  Refs combine(const Refs& left, const Refs& right);
  Ref resized(Ref value, int lanes);
  int saved_lanes() const;

  CodeBuilder* code_;
  int lanes_;
  bool across_lanes_;
  const graph::Function* combiner_ = nullptr;
  std::optional<Primitive> primitive_;
  Refs state_;
  Refs slots_;
  Refs deferred_initial_;
};

}  // namespace pronghorn::loops
