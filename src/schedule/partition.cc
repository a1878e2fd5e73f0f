#include "schedule/partition.h"

#include <algorithm>

#include "loops/jam.h"
#include "loops/ranged.h"

namespace pronghorn::schedule {
namespace {

// In instructions. LLVM's time per instruction doubles by about 5,000, and segments compile at
// once.
constexpr int64_t kMaxSegmentSize = 1500;
// A call costs about 50 cycles, which matters only where it is repeated.
constexpr int64_t kRepeatedKernelCycles = 500;
constexpr int64_t kKernelCycles = 100;

}  // namespace

Partition::Partition(const Procedure& procedure, const Target& target, const HeatMap& heat)
    : procedure_(procedure), target_(target), heat_(heat), usages_(procedure.buffers.size()) {
  measure(procedure.body);
  divide(procedure.body);
}

bool Partition::is_inline(const Step& step) const {
  return std::holds_alternative<RunNest>(step.action) && !nest(step).is_kernel;
}

bool Partition::any_inside(const Step& step, absl::FunctionRef<bool(const Step&)> holds) const {
  return std::ranges::any_of(blocks_of(step), [&](const Block* block) {
    return std::ranges::any_of(
        *block, [&](const Step& inner) { return holds(inner) || any_inside(inner, holds); });
  });
}

bool Partition::may_use_threads(const Step& step) const {
  if (std::holds_alternative<RunNest>(step.action))
    return nest(step).strategy.range > nest(step).strategy.grain;
  if (const auto* run = std::get_if<RunRoutine>(&step.action)) {
    return !std::holds_alternative<runtime::ForeignSpec>(run->call.spec);
  }
  const auto* run = std::get_if<RunProcedure>(&step.action);
  return run != nullptr && run->tiles > 1;
}

bool Partition::is_paced(const Step& step) const {
  const auto is_threaded_loop = [&](const Step& loop) {
    return std::holds_alternative<Repeat>(loop.action) &&
           any_inside(loop, [&](const Step& inner) { return may_use_threads(inner); });
  };
  return is_threaded_loop(step) && !any_inside(step, is_threaded_loop);
}

std::span<const Step> Partition::segment_at(const Step& step) const {
  const auto found = segment_lengths_.find(&step);
  return {&step, found == segment_lengths_.end() ? 0 : found->second};
}

bool Partition::is_local(BufferId buffer) const {
  const Buffer& info = procedure_.buffers[buffer];
  return info.kind == Buffer::Kind::kTemporary && info.bytes <= kMaxLocalBytes &&
         usages_[buffer].segment != Usage::kWidely;
}

int64_t Partition::measure(const Block& block) {
  int64_t total = 0;
  for (const Step& step : block) {
    int64_t size = 0;
    if (const auto* run = std::get_if<RunNest>(&step.action)) {
      NestInfo info{choose_strategy(run->nest, target_, heat_.heat(step))};
      if (heat_.heat(step) == loops::Heat::kHot)
        info.jammed = jam_results(run->nest, info.strategy);
      if (info.jammed) info.strategy = choose_strategy(*info.jammed, target_, loops::Heat::kHot);
      info.is_kernel =
          info.strategy.cycles >= (heat_.repeats(step) ? kRepeatedKernelCycles : kKernelCycles);
      if (info.is_kernel) make_ranged(info.jammed ? *info.jammed : run->nest, info.strategy);
      size = info.is_kernel
                 ? 0
                 : info.strategy.code_size + (run->edges ? instruction_count(*run->edges) : 0);
      nests_[&step] = std::move(info);
    }
    for (const Block* inner : blocks_of(step)) {
      size += measure(*inner);
    }
    total += sizes_[&step] = size;
  }
  return total;
}

void Partition::divide(const Block& block) {
  const auto is_loop = [](const Step& step) { return std::holds_alternative<Repeat>(step.action); };
  for (size_t first = 0; first < block.size();) {
    const Step& step = block[first];
    int64_t size = sizes_[&step];
    if (size == 0 || (size > kMaxSegmentSize && !blocks_of(step).empty())) {
      claim({&step, 1}, Usage::kWidely);
      for (const Block* inner : blocks_of(step)) divide(*inner);
      ++first;
      continue;
    }
    // A loop has a segment to itself, which keeps the loop's state in its own variables.
    size_t end = first + 1;
    for (size_t next = end; !is_loop(step) && next < block.size(); ++next) {
      size += std::max<int64_t>(sizes_[&block[next]], 3);
      if (size > kMaxSegmentSize || is_loop(block[next])) break;
      if (sizes_[&block[next]] > 0) end = next + 1;
    }
    segment_lengths_[&step] = end - first;
    claim({&step, end - first}, static_cast<int>(segment_lengths_.size()));
    first = end;
  }
}

void Partition::claim(std::span<const Step> steps, int segment) {
  for (const Step& step : steps) {
    const bool is_call = !is_inline(step) && blocks_of(step).empty();
    for (const Address& at : step.arrays) {
      int& user = usages_[at.buffer].segment;
      user = !is_call && (user == Usage::kNowhere || user == segment) ? segment : Usage::kWidely;
    }
    if (segment == Usage::kWidely) continue;
    for (const Block* inner : blocks_of(step)) claim(*inner, segment);
  }
}

}  // namespace pronghorn::schedule
