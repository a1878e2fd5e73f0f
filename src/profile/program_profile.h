#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/program.h"

namespace pronghorn::profile {

using Clock = std::chrono::steady_clock;

// The counts and samples of one program. It outlives the program.
class ProgramProfile {
 public:
  // Where a signal handler counts the samples that are taken during one step.
  struct Probe {
    // Safe in a signal handler. Returns false if the address is not in the step's function.
    bool count_at(uintptr_t address);

    bool pauses = false;
    uintptr_t code = 0;
    std::span<const runtime::SourceMap::Stretch> stretches;
    std::vector<std::atomic<int64_t>> samples;  // by stretch
    std::atomic<int64_t> samples_elsewhere = 0;
  };

  struct LineTime {
    uint32_t location;
    double seconds;
  };
  struct StepTime {
    int64_t runs = 0;  // 0 if unknown
    double samples = 0;
    std::vector<LineTime> lines;
  };

  ProgramProfile(const runtime::Program& program, size_t number);

  size_t number() const { return number_; }
  const runtime::SourceMap& sources() const { return *sources_; }
  Clock::time_point load_time() const { return load_time_; }
  int64_t arena_bytes() const { return arena_bytes_; }
  int64_t runs() const { return calls_of(entry_); }
  double seconds() const;

  bool is_entry(uint32_t step) const { return step == entry_; }
  Probe& probe(uint32_t step) { return probes_[step]; }
  // Whether a run may end on another thread than the one that it began on.
  bool may_move() const { return may_move_; }
  // `thread` is a number that no other thread has had.
  void count_call(uint32_t step, size_t thread) {
    std::atomic<int64_t>& calls = calls_[std::min(thread, rows_ - 1) * row_length_ + step];
    if (thread >= rows_ - 1) return void(++calls);
    calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void add_time(Clock::duration time) { ticks_ += time.count(); }

  // Divides seconds() between steps and their lines.
  std::vector<StepTime> apportion() const;

 private:
  int64_t calls_of(uint32_t step) const;

  size_t number_;
  std::shared_ptr<const runtime::SourceMap> sources_;
  Clock::time_point load_time_ = Clock::now();
  uint32_t entry_;
  int64_t arena_bytes_;
  bool may_move_ = false;
  // The first threads count in rows of their own, since a shared count costs as much as a short
  // kernel. The rest share the last row.
  size_t rows_;
  size_t row_length_;
  std::vector<std::atomic<int64_t>> calls_;
  std::vector<Probe> probes_;  // by step
  std::atomic<Clock::rep> ticks_ = 0;
};

}  // namespace pronghorn::profile
