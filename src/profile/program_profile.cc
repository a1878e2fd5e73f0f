#include "profile/program_profile.h"

#include <algorithm>
#include <map>

#include "runtime/thread_pool.h"

namespace pronghorn::profile {
namespace {

using runtime::SourceMap;

constexpr size_t kCountsPerLine = 16;
// The compiler's estimates count as this many samples, and so decide only where samples are scarce.
constexpr double kWeightOfEstimates = 1;

using Weights = std::map<uint32_t, double>;  // by location

double sum(const Weights& weights) {
  double total = 0;
  for (const auto& [location, weight] : weights) total += weight;
  return total;
}

// Adds `amount` to `weights` in the proportions of `shares`, or else all at `location`.
void spread(double amount, const Weights& shares, uint32_t location, Weights& weights) {
  const double total = sum(shares);
  if (total == 0) weights[location] += amount;
  for (const auto& [line, share] : shares) {
    if (share > 0) weights[line] += amount * share / total;
  }
}

}  // namespace

bool ProgramProfile::Probe::count_at(uintptr_t address) {
  const auto found =
      std::ranges::upper_bound(stretches, address - code, {}, &SourceMap::Stretch::end);
  if (found == stretches.end()) return false;
  samples[found - stretches.begin()].fetch_add(1, std::memory_order_relaxed);
  return true;
}

ProgramProfile::ProgramProfile(const runtime::Program& program, size_t number)
    : number_(number),
      sources_(program.table().sources),
      entry_(program.table().procedures.back().step),
      arena_bytes_(program.table().procedures.back().arena_bytes),
      rows_(runtime::thread_count() + 2),
      row_length_(sources_->steps.size() + kCountsPerLine),
      calls_(rows_ * row_length_),
      probes_(sources_->steps.size()) {
  for (size_t step = 0; step < probes_.size(); ++step) {
    may_move_ |= probes_[step].pauses = sources_->steps[step].pauses;
    const uint32_t function = sources_->steps[step].function;
    if (function >= sources_->stretches.size()) continue;
    Probe& probe = probes_[step];
    probe.code = reinterpret_cast<uintptr_t>(program.function(function));
    probe.stretches = sources_->stretches[function];
    probe.samples = std::vector<std::atomic<int64_t>>(probe.stretches.size());
  }
}

double ProgramProfile::seconds() const {
  return std::chrono::duration<double>(Clock::duration(ticks_.load())).count();
}

int64_t ProgramProfile::calls_of(uint32_t step) const {
  int64_t calls = 0;
  for (size_t row = 0; row < rows_; ++row) calls += calls_[row * row_length_ + step];
  return calls;
}

std::vector<ProgramProfile::StepTime> ProgramProfile::apportion() const {
  const std::vector<SourceMap::Step>& steps = sources_->steps;
  std::vector<Weights> weights(steps.size());
  std::vector<Weights> code_bytes(steps.size());
  for (const Probe& probe : probes_) {
    uint32_t begin = 0;
    for (size_t i = 0; i < probe.stretches.size(); ++i) {
      const auto [end, step, line] = probe.stretches[i];
      const uint32_t location = line != 0 ? line : steps[step].location;
      weights[step][location] += static_cast<double>(probe.samples[i]);
      code_bytes[step][location] += end - std::exchange(begin, end);
    }
  }

  // Waiting for other threads is part of what a step's lines cost, or its tiles' lines.
  for (size_t i = steps.size(); i-- > 0;) {
    const auto waiting = static_cast<double>(probes_[i].samples_elsewhere);
    const auto sharers = std::span(weights).subspan(i, 1 + steps[i].steps_in_tiles);
    double total = 0;
    for (const Weights& lines : sharers) total += sum(lines);
    if (total == 0) weights[i][steps[i].location] = waiting;
    for (Weights& lines : total == 0 ? sharers.first(0) : sharers) {
      for (auto& [location, weight] : lines) weight += waiting * weight / total;
    }
  }

  std::vector<StepTime> times(steps.size());
  std::vector<double> estimates(steps.size());
  double all_estimates = 0;
  double all_samples = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const int64_t calls = calls_of(steps[i].counter);
    times[i].runs = calls * steps[i].times;
    all_samples += times[i].samples = sum(weights[i]);
    all_estimates += estimates[i] =
        (steps[i].cycles + 1) * static_cast<double>(std::max(times[i].runs, calls));
  }
  if (all_estimates == 0) return times;

  const double seconds_per_sample = seconds() / (all_samples + kWeightOfEstimates);
  for (size_t i = 0; i < steps.size(); ++i) {
    spread(kWeightOfEstimates * estimates[i] / all_estimates, code_bytes[i], steps[i].location,
           weights[i]);
    for (const auto& [location, weight] : weights[i]) {
      if (weight > 0) times[i].lines.push_back({location, weight * seconds_per_sample});
    }
  }
  return times;
}

}  // namespace pronghorn::profile
