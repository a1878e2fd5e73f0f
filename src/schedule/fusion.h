#pragma once

#include <optional>
#include <span>
#include <vector>

#include "schedule/nest_builder.h"
#include "schedule/write.h"

namespace pronghorn::schedule {

// A loop nest made of writes, or else one op that is not a loop nest.
struct Group {
  std::vector<Write> writes;  // producers first
  Domain domain;
  graph::Value op = 0;
  // The stored values that it needs from earlier groups, once for each write or operand that does.
  Reads reads;
};

// A result that would like the memory of a parameter.
struct Reuse {
  graph::Value result;
  graph::Value parameter;
};

// Merges the writes of stored values into multi-output nests, and orders the groups so that what is
// overwritten has been read first.
std::vector<Group> fuse(const graph::Function& function, const std::vector<bool>& stored,
                        std::span<const Reuse> reuses, bool merges);

// The operand that the tuple op would best overwrite with its result `index`, or -1. For a Case
// that is an argument which some branch updates in place.
int64_t reusable_operand(const graph::Node& node, int64_t index);

}  // namespace pronghorn::schedule
