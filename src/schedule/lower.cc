#include "schedule/lower.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/guard_pages.h"
#include "base/overloaded.h"
#include "loops/code_builder.h"
#include "loops/vectorize.h"
#include "schedule/arena.h"
#include "schedule/guarded_arena.h"
#include "schedule/partition.h"

namespace pronghorn::schedule {
namespace {

using loops::CodeBuilder;
using loops::Opcode;
using loops::Pointer;
using runtime::CallTable;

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
  Lowered lowered;
  absl::flat_hash_map<const Procedure*, uint32_t> procedures;
  int64_t threaded_sites = 0;

  uint32_t add_function(CodeBuilder code, std::string label, bool is_hot = true) {
    lowered.functions.push_back(std::move(code).finish());
    lowered.functions.back().is_hot = is_hot;
    lowered.functions.back().label = std::move(label);
    return static_cast<uint32_t>(lowered.functions.size() - 1);
  }
};

uint32_t lower_procedure(Output& output, const Procedure& procedure);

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

  CallTable::Procedure run() && {
    const Block& body = procedure_.body;
    if (!body.empty() && partition_.segment_at(body[0]).size() == body.size()) {
      entry_.function = lower_segment(body);
    } else {
      Unit driver{.is_driver = true};
      emit_steps(driver, body);
      const bool is_short = driver.code.size() <= kMaxOptimisedDriver;
      entry_.function = output_.add_function(std::move(driver.code), "driver", is_short);
    }
    return std::move(entry_);
  }

 private:
  // A function being written.
  struct Unit {
    CodeBuilder code;
    bool is_driver = false;
    absl::flat_hash_map<BufferId, loops::Ref> variables;
  };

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

  CallTable::Site site_for(const Step& step) const {
    CallTable::Site site;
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

  // Constant offsets move from the code to the call, so that nests on different slices are equal.
  CallTable::Site kernel_site(const Step& step, const loops::Nest& nest) {
    std::vector<int64_t> first_offsets(nest.arrays.size());
    for (const loops::Nest::Expression& e : nest.expressions) {
      if (e.kind == loops::Nest::Expression::Kind::kLoad) first_offsets[e.array] = e.index.constant;
    }
    for (const loops::Nest::Output& written : nest.outputs) {
      for (const auto& target : written.targets)
        first_offsets[target.array] = target.offset.constant;
    }
    CallTable::Site site = site_for(step);
    CodeBuilder code;
    std::vector<Pointer> bases;
    for (size_t i = 0; i < nest.arrays.size(); ++i) {
      const int64_t bytes = first_offsets[i] * byte_width(nest.arrays[i].dtype);
      site.arguments[i].offset += bytes;
      bases.push_back({code.slot(static_cast<int64_t>(i)), loops::kNoRef, -bytes});
    }
    const loops::Strategy& strategy = partition_.nest(step).strategy;
    vectorize(code, nest, strategy, bases);
    site.callee =
        CallTable::Kernel{output_.add_function(std::move(code), "kernel " + summary(nest)),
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

  uint32_t lower_segment(std::span<const Step> steps) {
    Unit unit;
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
    return output_.add_function(std::move(unit.code), is_loop ? "loop" : "segment");
  }

  void emit_steps(Unit& unit, std::span<const Step> steps) {
    while (!steps.empty()) {
      const auto segment =
          unit.is_driver ? partition_.segment_at(steps[0]) : std::span<const Step>();
      if (segment.empty()) {
        unit.code.fence();
        std::visit([&](const auto& action) { emit(unit, steps[0], action); }, steps[0].action);
      } else {
        launch(unit, {CallTable::Segment{lower_segment(segment)}});
      }
      steps = steps.subspan(std::max<size_t>(segment.size(), 1));
    }
  }

  void emit(Unit& unit, const Step& step, const RunNest& run) {
    output_.threaded_sites += partition_.may_use_threads(step) ? 1 : 0;
    const Partition::NestInfo& info = partition_.nest(step);
    const loops::Nest& nest = info.jammed ? *info.jammed : run.nest;
    if (info.is_kernel) return launch(unit, kernel_site(step, nest));
    std::vector<Pointer> bases;
    bases.reserve(step.arrays.size());
    for (const Address& at : step.arrays) bases.push_back(pointer(unit, at));
    vectorize(unit.code, nest, info.strategy, bases);
  }

  void emit(Unit& unit, const Step& step, const RunRoutine& run) {
    CallTable::Site site = site_for(step);
    site.callee = run.call;
    output_.threaded_sites += partition_.may_use_threads(step) ? 1 : 0;
    launch(unit, std::move(site));
  }

  void emit(Unit& unit, const Step& step, const RunProcedure& run) {
    CallTable::Site site = site_for(step);
    for (size_t i = 0; i < step.arrays.size(); ++i) site.arguments[i].tile_step = run.tile_steps[i];
    const int64_t threaded_before = output_.threaded_sites;
    const uint32_t callee = lower_procedure(output_, *run.procedure);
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
    emit_steps(unit, repeat.condition);
    unit.code.fence();
    unit.code.perform(Opcode::kBreakUnless,
                      unit.code.reload(pointer(unit, step.arrays[0]), DType::kBool, 1));
    emit_steps(unit, repeat.body);
    unit.code.close();
    pace(CallTable::Pace::Event::kLeave);
  }

  void emit(Unit& unit, const Step& step, const Choose& choose) {
    const loops::Ref index = unit.code.reload(pointer(unit, step.arrays[0]), DType::kS32, 1);
    unit.code.open(Opcode::kSwitch, index, loops::kNoRef, std::ssize(choose.branches));
    for (const Block& branch : choose.branches) {
      unit.code.open(Opcode::kBranch);
      emit_steps(unit, branch);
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

uint32_t lower_procedure(Output& output, const Procedure& procedure) {
  const auto known = output.procedures.find(&procedure);
  if (known != output.procedures.end()) return known->second;
  CallTable::Procedure entry = ProcedureLowering(output, procedure).run();
  std::vector<CallTable::Procedure>& procedures = output.lowered.table.procedures;
  procedures.push_back(std::move(entry));
  return output.procedures[&procedure] = static_cast<uint32_t>(procedures.size() - 1);
}

}  // namespace

Lowered lower(const Procedure& main, const Target& target) {
  Output output{target, HeatMap(main, target)};
  lower_procedure(output, main);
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
