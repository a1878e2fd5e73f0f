#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "loops/nest.h"
#include "runtime/program.h"
#include "schedule/placement.h"

// What scheduling decides: steps in order, over explicit buffers.
namespace pronghorn::schedule {

struct Buffer {
  enum class Kind : uint8_t { kArgument, kConstant, kTemporary };
  Kind kind;
  int64_t bytes = 0;     // of an argument, 0 unless it is dense
  int64_t argument = 0;  // its number
  Bytes data;
};

struct Address {
  BufferId buffer = 0;
  int64_t bytes = 0;
  bool is_written = false;
};

struct Step;
struct Procedure;
using Block = std::vector<Step>;

// Its arrays are the nest's.
struct RunNest {
  loops::Nest nest;
  std::optional<loops::Nest> edges;
};
// Its arrays are the operands and then the results.
struct RunRoutine {
  runtime::CallTable::RoutineCall call;
};
// Runs `condition`, which leaves a bool in the step's first array, and `body` while that holds.
// The other arrays last from trip to trip, even if nothing writes them before the loop.
struct Repeat {
  Block condition;
  Block body;
  int64_t trips = 0;  // if known
};
// By the s32 in the step's one array.
struct Choose {
  std::vector<Block> branches;
};
// Its arrays are the procedure's arguments, each of which moves by its step from tile to tile.
struct RunProcedure {
  std::shared_ptr<const Procedure> procedure;
  int64_t tiles = 1;
  std::vector<int64_t> tile_steps;
};

struct Step {
  std::variant<RunNest, RunRoutine, Repeat, Choose, RunProcedure> action;
  std::vector<Address> arrays;
  graph::Location location = 0;
  std::vector<runtime::SourceMap::Stored> stored;
};

// Its arguments are its parameters and then its results.
struct Procedure {
  int64_t argument_count = 0;
  std::vector<Buffer> buffers;
  Block body;
};

// The blocks directly inside a step.
absl::InlinedVector<const Block*, 2> blocks_of(const Step& step);

std::string to_string(const Procedure& procedure);

}  // namespace pronghorn::schedule
