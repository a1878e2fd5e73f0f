#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "runtime/allocator.h"
#include "runtime/context.h"
#include "runtime/pacer.h"
#include "runtime/routine.h"
#include "runtime/source_map.h"

namespace pronghorn::runtime {

class Program;

// One thread's part in a run. Generated code reads the first member.
struct Run {
  const std::atomic<int32_t>* attention;
  const Program* program;
  Context* context;
  std::exception_ptr error;  // why the status is not zero
  // Of the loop that is running, if it has one. It is left however the run ends.
  std::unique_ptr<Pacer, void (*)(Pacer*)> pacer{nullptr, [](Pacer* held) { held->leave(); }};
};

// Every generated function. It finds its arrays through `frame`, and returns a status.
using Entry = int32_t (*)(void* const* frame, int64_t begin, int64_t end, Run* run);

// The arguments of each call that generated code makes. They are data so that the code holds no
// addresses or sizes, and programs can share it.
struct CallTable {
  // frame[slot] + offset in the caller's frame, plus `tile_step` for each tile before this one.
  struct Argument {
    uint32_t slot = 0;
    int64_t offset = 0;
    int64_t tile_step = 0;
  };

  // A function whose frame is the arguments, run over [0, range) in parts of at least `grain`.
  struct Kernel {
    uint32_t function;
    int64_t range;
    int64_t grain;
    int64_t stint;  // the most to run between looks up: a multiple of the grain
  };
  // A part of the caller, which shares its frame.
  struct Segment {
    uint32_t function;
  };
  // A procedure, run once for each tile.
  struct Tiles {
    uint32_t procedure;
    int64_t count;
    bool is_divisible;  // whether one tile's work can be split between threads
  };
  struct RoutineCall {
    RoutineSpec spec;
    std::vector<ArrayType> operands;
    std::vector<ArrayType> results;
  };
  // Brackets a loop that may use threads, and marks its trips.
  struct Pace {
    enum class Event : uint8_t { kEnter, kTrip, kLeave } event;
  };
  struct Site {
    std::variant<Kernel, Segment, Tiles, RoutineCall, Pace> callee;
    std::vector<Argument> arguments;
    uint32_t step = SourceMap::kNone;  // which only a Pace lacks
  };

  // Its frame is its arguments, then an arena, then its constants.
  struct Procedure {
    uint32_t function = 0;
    uint32_t step = 0;
    int64_t arena_bytes = 0;
    std::vector<Bytes> constants;
    std::vector<int64_t> guard_pages;  // offsets in the arena, under PRONGHORN_GUARD
  };

  std::vector<Site> sites;
  std::vector<Procedure> procedures;  // the last is the program's entry
  std::shared_ptr<SourceMap> sources;
};

// Machine code joined with its call table, ready to run on any number of threads at once.
class Program {
 public:
  Program(CallTable table, std::vector<Entry> functions);

  const CallTable& table() const { return table_; }
  Entry function(uint32_t number) const { return functions_[number]; }
  // The memory for one run's intermediate values. Taking it apart from the run lets the caller be
  // refused before it has given anything up.
  Allocation make_arena() const;
  // Throws Error.
  void run(Context& context, std::span<void* const> arguments, const Allocation& arena) const;
  void launch(Run& run, void* const* frame, int64_t site) const;

 private:
  void run_tiles(Context& context, const CallTable::Procedure& procedure, const Allocation& arena,
                 std::span<void* const> arguments, std::span<const CallTable::Argument> steps,
                 int64_t begin, int64_t end) const;

  CallTable table_;
  std::vector<Entry> functions_;
  std::vector<std::unique_ptr<Routine>> routines_;  // by site
  std::vector<std::unique_ptr<Pacer>> pacers_;      // by site
};

// What generated code calls by name. Each returns a status.
extern "C" int32_t pronghorn_launch(Run* run, void* const* frame, int64_t site) noexcept;
extern "C" int32_t pronghorn_attend(Run* run) noexcept;

}  // namespace pronghorn::runtime
