#include "runtime/program.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/guard_pages.h"
#include "base/overloaded.h"
#include "runtime/attention.h"
#include "runtime/observer.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace {

using Event = CallTable::Pace::Event;
using Frame = absl::InlinedVector<void*, 32>;

const std::atomic<int32_t> kNoAttention = 0;

// Exceptions cannot unwind through generated code, so they wait in the run.
template <typename Work>
int32_t status_of(Run& run, const Work& work) noexcept {
  try {
    work();
    return 0;
  } catch (...) {
    run.error = std::current_exception();
    return 1;
  }
}

void look_up(const Run& run) {
  if (run.attention->load(std::memory_order_relaxed) != 0) runtime::look_up();
}

template <typename Work>
void observed(const Program& program, uint32_t step, const Work& work) {
  Observer* observer = current_observer.load(std::memory_order_acquire);
  if (observer == nullptr || step == SourceMap::kNone) return work();
  observer->observe(program, step, work);
}

Allocation arena_for(const CallTable::Procedure& procedure) {
  if (procedure.arena_bytes == 0) return {};
  Allocation arena(procedure.arena_bytes);
  for (const int64_t page : procedure.guard_pages) forbid_page(arena.data() + page);
  return arena;
}

void call(Entry function, void* const* frame, Run& run) {
  if (function(frame, 0, 0, &run) != 0) std::rethrow_exception(run.error);
}

}  // namespace

Program::Program(CallTable table, std::vector<Entry> functions)
    : table_(std::move(table)),
      functions_(std::move(functions)),
      routines_(table_.sites.size()),
      pacers_(table_.sites.size()) {
  for (size_t site = 0; site < routines_.size(); ++site) {
    const auto* pace = std::get_if<CallTable::Pace>(&table_.sites[site].callee);
    if (pace != nullptr && pace->event == Event::kEnter) pacers_[site] = std::make_unique<Pacer>();
    const auto* routine = std::get_if<CallTable::RoutineCall>(&table_.sites[site].callee);
    if (routine == nullptr) continue;
    const RoutineTypes types{routine->operands, routine->results};
    routines_[site] =
        std::visit([&](const auto& spec) { return make_routine(spec, types); }, routine->spec);
  }
  if (Observer* observer = current_observer) observer->loaded(*this);
}

Allocation Program::make_arena() const { return arena_for(table_.procedures.back()); }

void Program::run(Context& context, std::span<void* const> arguments,
                  const Allocation& arena) const {
  const Attending attending(&context);
  run_tiles(context, table_.procedures.back(), arena, arguments, {}, 0, 1);
}

void Program::run_tiles(Context& context, const CallTable::Procedure& procedure,
                        const Allocation& arena, std::span<void* const> arguments,
                        std::span<const CallTable::Argument> steps, int64_t begin,
                        int64_t end) const {
  Frame frame(arguments.begin(), arguments.end());
  frame.push_back(arena.data());
  for (const Bytes& constant : procedure.constants) {
    frame.push_back(const_cast<std::byte*>(constant.data()));
  }
  Run run{context.attention != nullptr ? context.attention : &kNoAttention, this, &context, {}};
  for (int64_t tile = begin; tile < end; ++tile) {
    look_up(run);
    for (size_t i = 0; i < steps.size(); ++i) {
      frame[i] = static_cast<std::byte*>(arguments[i]) + tile * steps[i].tile_step;
    }
    observed(*this, procedure.step,
             [&] { call(functions_[procedure.function], frame.data(), run); });
  }
}

void Program::launch(Run& run, void* const* frame, int64_t site) const {
  const auto& [callee, places, step] = table_.sites[site];
  Frame arguments;
  arguments.reserve(places.size());
  for (const CallTable::Argument& place : places) {
    arguments.push_back(static_cast<std::byte*>(frame[place.slot]) + place.offset);
  }
  std::visit(
      Overloaded{
          [&](const CallTable::Kernel& kernel) {
            const auto work = [&](int64_t begin, int64_t end, int /*worker*/) {
              for (; begin < end; begin += kernel.stint) {
                look_up(run);
                functions_[kernel.function](arguments.data(), begin,
                                            std::min(begin + kernel.stint, end), nullptr);
              }
            };
            if (kernel.range <= kernel.grain) return work(0, kernel.range, 0);
            parallel_for(kernel.range, kernel.grain, work);
          },
          [&](const CallTable::Segment& part) { call(functions_[part.function], frame, run); },
          [&](const CallTable::Tiles& tiles) {
            const auto work = [&](int64_t begin, int64_t end, int /*worker*/) {
              const CallTable::Procedure& procedure = table_.procedures[tiles.procedure];
              run_tiles(*run.context, procedure, arena_for(procedure), arguments,
                        table_.sites[site].arguments, begin, end);
            };
            // With few tiles for the threads, it is better to share out the work inside each.
            if (tiles.count == 1 || (tiles.is_divisible && 2 * tiles.count <= thread_count()))
              return work(0, tiles.count, 0);
            parallel_for(tiles.count, 1, work);
          },
          [&](const CallTable::Pace& pace) {
            if (pace.event == Event::kEnter && pacers_[site]->enter())
              run.pacer.reset(pacers_[site].get());
            if (pace.event == Event::kTrip && run.pacer) run.pacer->start_trip();
            if (pace.event == Event::kLeave) run.pacer.reset();
          },
          [&](const CallTable::RoutineCall&) {
            routines_[site]->run(*run.context, arguments.data());
          },
      },
      callee);
}

int32_t pronghorn_launch(Run* run, void* const* frame, int64_t site) noexcept {
  const Program& program = *run->program;
  return status_of(*run, [&] {
    observed(program, program.table().sites[site].step, [&] { program.launch(*run, frame, site); });
  });
}

int32_t pronghorn_attend(Run* run) noexcept {
  return status_of(*run, [] { runtime::look_up(); });
}

}  // namespace pronghorn::runtime
