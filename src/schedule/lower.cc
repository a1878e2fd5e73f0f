#include "schedule/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/guard_pages.h"
#include "base/hash_map.h"
#include "base/overloaded.h"
#include "loops/code_builder.h"
#include "loops/edges.h"
#include "loops/vectorize.h"
#include "runtime/observer.h"
#include "schedule/arena.h"
#include "schedule/describe.h"
#include "schedule/guarded_arena.h"
#include "schedule/partition.h"

namespace pronghorn::schedule {
namespace {

using loops::CodeBuilder;
using loops::Opcode;
using loops::Pointer;
using runtime::CallTable;
using runtime::SourceMap;

// A loop's state is copied into registers if it is no larger than this.
constexpr int64_t kMaxCachedBytes = 128;

// A driver gains nothing from optimisation, but starting LLVM's other code generator takes 3 ms.
constexpr size_t kMaxOptimisedDriver = 48;

// About 40 ms, so that Ctrl-C is prompt even where the estimate is several times too low.
constexpr int64_t kCyclesPerStint = int64_t{1} << 27;

int64_t stint_of(const loops::Strategy& strategy) {
  const int64_t stints = std::max<int64_t>(strategy.cycles / kCyclesPerStint, 1);
  return round_up(ceil_div(strategy.range, stints), strategy.grain);
}

struct Output {
  const Target& target;
  HeatMap heat;
  bool keeps_origins;
  Lowered lowered;
  HashMap<const Procedure*, uint32_t> procedures;
  int64_t threaded_sites = 0;

  SourceMap& sources() const { return *lowered.table.sources; }

  // It is its own counter, as a step is that the runtime calls.
  uint32_t add_step(SourceMap::Step step, uint32_t outer_location) const {
    if (step.location == 0) step.location = outer_location;
    step.counter = static_cast<uint32_t>(sources().steps.size());
    step.times = 1;
    return sources().steps.emplace_back(std::move(step)).counter;
  }

  uint32_t add_function(CodeBuilder code, uint32_t step, bool is_hot = true) {
    loops::Function& function = lowered.functions.emplace_back(std::move(code).finish());
    function.is_hot = is_hot;
    function.label = sources().name_of(sources().steps[step]);
    if (!keeps_origins) function.origins = {};
    return sources().steps[step].function = static_cast<uint32_t>(lowered.functions.size() - 1);
  }
};

uint32_t lower_procedure(Output& output, const Procedure& procedure, uint32_t location);

class ProcedureLowering {
 public:
  ProcedureLowering(Output& output, const Procedure& procedure)
      : output_(output), procedure_(procedure), partition_(procedure, output.target, output.heat) {
    std::vector<bool> in_arena(procedure.buffers.size());
    for (BufferId buffer = 0; buffer < procedure.buffers.size(); ++buffer) {
      in_arena[buffer] = procedure.buffers[buffer].kind == Buffer::Kind::kTemporary &&
                         !partition_.is_local(buffer);
    }
    Arena arena = plan_arena(procedure, in_arena);
    if (guarded_edge()) entry_.guard_pages = spread_between_guards(arena, procedure, in_arena);
    entry_.arena_bytes = arena.bytes;
    for (BufferId buffer = 0; buffer < procedure.buffers.size(); ++buffer) {
      const Buffer& info = procedure.buffers[buffer];
      int64_t slot =
          info.kind == Buffer::Kind::kArgument ? info.argument : procedure.argument_count;
      if (info.kind == Buffer::Kind::kConstant) {
        entry_.constants.push_back(info.data);
        slot += std::ssize(entry_.constants);
      }
      homes_.push_back({static_cast<uint32_t>(slot), arena.offsets[buffer]});
    }
  }

  CallTable::Procedure run(uint32_t location) && {
    const Block& body = procedure_.body;
    if (!body.empty() && partition_.segment_at(body[0]).size() == body.size()) {
      entry_.step = add_segment_step(body, location);
      entry_.function = lower_segment(body, entry_.step);
    } else {
      entry_.step = output_.add_step({"driver"}, location);
      Unit driver = start_unit(entry_.step);
      driver.is_driver = true;
      emit_steps(driver, body);
      const bool is_short = driver.code.size() <= kMaxOptimisedDriver;
      entry_.function = output_.add_function(std::move(driver.code), entry_.step, is_short);
    }
    return std::move(entry_);
  }

 private:
  // A function being written.
  struct Unit {
    CodeBuilder code;
    uint32_t step;
    // How often each call runs the code being written, or 0 if that depends on the data.
    int64_t times = 1;
    bool is_driver = false;
    HashMap<BufferId, loops::Ref> variables;
  };

  Unit start_unit(uint32_t step) const {
    Unit unit{CodeBuilder(output_.target), step};
    unit.code.origin().step = step;
    return unit;
  }

  // Of the step whose code is being written.
  uint32_t location(Unit& unit) const {
    return output_.sources().steps[unit.code.origin().step].location;
  }

  uint32_t add_segment_step(std::span<const Step> steps, uint32_t outer_location) const {
    const bool is_loop = std::holds_alternative<Repeat>(steps[0].action);
    return output_.add_step({is_loop ? "loop" : "segment", steps[0].location}, outer_location);
  }

  loops::Ref home_pointer(Unit& unit, BufferId buffer) const {
    return unit.code.offset(unit.code.slot(homes_[buffer].slot),
                            unit.code.integer(homes_[buffer].offset), 1);
  }

  Pointer pointer(Unit& unit, const Address& at) const {
    if (partition_.is_local(at.buffer) && !unit.variables.contains(at.buffer)) {
      unit.variables[at.buffer] = unit.code.stack(procedure_.buffers[at.buffer].bytes);
    }
    if (const auto variable = unit.variables.find(at.buffer); variable != unit.variables.end()) {
      return {variable->second, loops::kNoRef, at.bytes};
    }
    const CallTable::Argument& home = homes_[at.buffer];
    return {unit.code.slot(home.slot), loops::kNoRef, home.offset + at.bytes};
  }

  CallTable::Site site_for(const Step& step, uint32_t described) const {
    CallTable::Site site{.step = described};
    for (const Address& at : step.arrays) {
      site.arguments.push_back(homes_[at.buffer]);
      site.arguments.back().offset += at.bytes;
    }
    return site;
  }

  void launch(Unit& unit, CallTable::Site site) {
    std::vector<CallTable::Site>& sites = output_.lowered.table.sites;
    unit.code.perform(Opcode::kLaunch, loops::kNoRef, loops::kNoRef, std::ssize(sites));
    sites.push_back(std::move(site));
  }

  void emit_nest(CodeBuilder& code, const Step& step, const loops::Nest& nest,
                 std::span<const Pointer> bases) const {
    const loops::Strategy& strategy = partition_.nest(step).strategy;
    vectorize(code, nest, strategy, bases);
    const std::optional<loops::Nest>& edges = std::get<RunNest>(step.action).edges;
    if (edges) emit_edges(code, *edges, nest, strategy, bases);
  }

  // Constant offsets move from the code to the call, so that nests on different slices are equal.
  CallTable::Site kernel_site(const Step& step, const loops::Nest& nest, uint32_t described) {
    std::vector<int64_t> first_offsets(nest.arrays.size());
    for (const loops::Nest::Expression& e : nest.expressions) {
      if (e.kind == loops::Nest::Expression::Kind::kLoad) first_offsets[e.array] = e.index.constant;
    }
    for (const loops::Nest::Output& written : nest.outputs) {
      for (const auto& target : written.targets)
        first_offsets[target.array] = target.offset.constant;
    }
    CallTable::Site site = site_for(step, described);
    CodeBuilder code = start_unit(described).code;
    std::vector<Pointer> bases;
    for (size_t i = 0; i < nest.arrays.size(); ++i) {
      const int64_t bytes = first_offsets[i] * byte_width(nest.arrays[i].dtype);
      site.arguments[i].offset += bytes;
      bases.push_back({code.slot(static_cast<int64_t>(i)), loops::kNoRef, -bytes});
    }
    const loops::Strategy& strategy = partition_.nest(step).strategy;
    emit_nest(code, step, nest, bases);
    site.callee = CallTable::Kernel{output_.add_function(std::move(code), described),
                                    strategy.range, strategy.grain, stint_of(strategy)};
    return site;
  }

  // The small buffers that only inline code in `steps` uses, and whether it writes each.
  void find_state(std::span<const Step> steps, std::map<BufferId, bool>& written,
                  std::vector<BufferId>& passed) const {
    for (const Step& step : steps) {
      for (const Address& at : step.arrays) {
        const int64_t bytes = procedure_.buffers[at.buffer].bytes;
        if (partition_.is_local(at.buffer) || bytes == 0 || bytes > kMaxCachedBytes) continue;
        written[at.buffer] |= at.is_written;
        if (!partition_.is_inline(step) && blocks_of(step).empty()) passed.push_back(at.buffer);
      }
      for (const Block* inner : blocks_of(step)) find_state(*inner, written, passed);
    }
  }

  uint32_t lower_segment(std::span<const Step> steps, uint32_t described) {
    Unit unit = start_unit(described);
    std::map<BufferId, bool> state;
    const bool is_loop = std::holds_alternative<Repeat>(steps[0].action);
    if (is_loop) {
      std::vector<BufferId> passed;
      find_state(steps, state, passed);
      for (BufferId buffer : passed) state.erase(buffer);
    }
    for (const auto& [buffer, is_written] : state) {
      const int64_t bytes = procedure_.buffers[buffer].bytes;
      unit.variables[buffer] = unit.code.stack(bytes);
      unit.code.perform(Opcode::kCopy, unit.variables[buffer], home_pointer(unit, buffer), bytes);
    }
    emit_steps(unit, steps);
    unit.code.fence();
    for (const auto& [buffer, is_written] : state) {
      if (!is_written) continue;
      unit.code.perform(Opcode::kCopy, home_pointer(unit, buffer), unit.variables[buffer],
                        procedure_.buffers[buffer].bytes);
    }
    return output_.add_function(std::move(unit.code), described);
  }

  void emit_steps(Unit& unit, std::span<const Step> steps) {
    while (!steps.empty()) {
      const auto segment =
          unit.is_driver ? partition_.segment_at(steps[0]) : std::span<const Step>();
      if (segment.empty()) {
        emit_step(unit, steps[0]);
      } else {
        const uint32_t described = add_segment_step(segment, location(unit));
        launch(unit, {CallTable::Segment{lower_segment(segment, described)}, {}, described});
      }
      steps = steps.subspan(std::max<size_t>(segment.size(), 1));
    }
  }

  void emit_step(Unit& unit, const Step& step) {
    const uint32_t described = output_.add_step(describe(procedure_, step), location(unit));
    SourceMap::Step& description = output_.sources().steps[described];
    if (std::holds_alternative<RunNest>(step.action)) {
      description.cycles = static_cast<double>(partition_.nest(step).strategy.cycles);
    }
    if (partition_.is_inline(step) || !blocks_of(step).empty()) {
      description.counter = unit.step;
      description.times = unit.times;
    }
    unit.code.fence();
    const loops::Origin outer = std::exchange(unit.code.origin(), {described});
    std::visit([&](const auto& action) { emit(unit, step, action); }, step.action);
    unit.code.origin() = outer;
  }

  // `times` is how often the block runs for each run of what is around it, or 0 if that varies.
  void emit_block(Unit& unit, const Block& block, int64_t times) {
    const int64_t outer = unit.times;
    if (__builtin_mul_overflow(outer, times, &unit.times)) unit.times = 0;
    emit_steps(unit, block);
    unit.times = outer;
  }

  void emit(Unit& unit, const Step& step, const RunNest& run) {
    output_.threaded_sites += partition_.may_use_threads(step) ? 1 : 0;
    const Partition::NestInfo& info = partition_.nest(step);
    const loops::Nest& nest = info.jammed ? *info.jammed : run.nest;
    if (info.is_kernel) return launch(unit, kernel_site(step, nest, unit.code.origin().step));
    std::vector<Pointer> bases;
    bases.reserve(step.arrays.size());
    for (const Address& at : step.arrays) bases.push_back(pointer(unit, at));
    emit_nest(unit.code, step, nest, bases);
  }

  void emit(Unit& unit, const Step& step, const RunRoutine& run) {
    CallTable::Site site = site_for(step, unit.code.origin().step);
    site.callee = run.call;
    output_.threaded_sites += partition_.may_use_threads(step) ? 1 : 0;
    launch(unit, std::move(site));
  }

  void emit(Unit& unit, const Step& step, const RunProcedure& run) {
    CallTable::Site site = site_for(step, unit.code.origin().step);
    for (size_t i = 0; i < step.arrays.size(); ++i) site.arguments[i].tile_step = run.tile_steps[i];
    const int64_t threaded_before = output_.threaded_sites;
    const uint32_t callee = lower_procedure(output_, *run.procedure, location(unit));
    std::vector<SourceMap::Step>& steps = output_.sources().steps;
    if (run.tiles > 1) steps[site.step].steps_in_tiles = steps.size() - site.step - 1;
    site.callee = CallTable::Tiles{callee, run.tiles, output_.threaded_sites > threaded_before};
    launch(unit, std::move(site));
  }

  void emit(Unit& unit, const Step& step, const Repeat& repeat) {
    const auto pace = [&, is_paced = partition_.is_paced(step)](CallTable::Pace::Event event) {
      if (is_paced) launch(unit, {CallTable::Pace{event}});
    };
    pace(CallTable::Pace::Event::kEnter);
    unit.code.open(Opcode::kLoop);
    pace(CallTable::Pace::Event::kTrip);
    emit_block(unit, repeat.condition, repeat.trips);
    unit.code.fence();
    unit.code.perform(Opcode::kBreakUnless,
                      unit.code.reload(pointer(unit, step.arrays[0]), DType::kBool, 1));
    emit_block(unit, repeat.body, repeat.trips);
    unit.code.close();
    pace(CallTable::Pace::Event::kLeave);
  }

  void emit(Unit& unit, const Step& step, const Choose& choose) {
    const loops::Ref index = unit.code.reload(pointer(unit, step.arrays[0]), DType::kS32, 1);
    unit.code.open(Opcode::kSwitch, index, loops::kNoRef, std::ssize(choose.branches));
    for (const Block& branch : choose.branches) {
      unit.code.open(Opcode::kBranch);
      emit_block(unit, branch, 0);
      unit.code.close();
    }
    unit.code.close();
  }

  Output& output_;
  const Procedure& procedure_;
  Partition partition_;
  CallTable::Procedure entry_;
  std::vector<CallTable::Argument> homes_;  // by buffer
};

uint32_t lower_procedure(Output& output, const Procedure& procedure, uint32_t location) {
  const auto known = output.procedures.find(&procedure);
  if (known != output.procedures.end()) return known->second;
  CallTable::Procedure entry = ProcedureLowering(output, procedure).run(location);
  std::vector<CallTable::Procedure>& procedures = output.lowered.table.procedures;
  procedures.push_back(std::move(entry));
  return output.procedures[&procedure] = static_cast<uint32_t>(procedures.size() - 1);
}

}  // namespace

Lowered lower(const Procedure& main, const Target& target, SourceMap sources) {
  const runtime::Observer* observer = runtime::current_observer;
  Output output{target, HeatMap(main, target), observer != nullptr && observer->wants_stretches()};
  output.lowered.table.sources = std::make_shared<SourceMap>(std::move(sources));
  lower_procedure(output, main, 0);
  return std::move(output.lowered);
}

std::string to_string(const Lowered& lowered) {
  std::string text;
  for (size_t i = 0; i < lowered.functions.size(); ++i) {
    text += fmt::format("function {} ({}) {{\n{}}}\n", i, lowered.functions[i].label,
                        to_string(lowered.functions[i]));
  }
  for (size_t i = 0; i < lowered.table.sites.size(); ++i) {
    const std::string callee = std::visit(
        Overloaded{
            [](const CallTable::Kernel& k) {
              return fmt::format("function {} over {} by {}", k.function, k.range, k.grain);
            },
            [](const CallTable::Segment& s) { return fmt::format("function {}", s.function); },
            [&](const CallTable::Tiles& t) {
              return fmt::format("function {} on {} tiles",
                                 lowered.table.procedures[t.procedure].function, t.count);
            },
            [](const CallTable::Pace&) { return std::string("pace"); },
            [](const CallTable::RoutineCall&) { return std::string("routine"); },
        },
        lowered.table.sites[i].callee);
    text += fmt::format("site {}: {}\n", i, callee);
  }
  return text;
}

}  // namespace pronghorn::schedule
