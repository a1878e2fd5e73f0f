#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace pronghorn::runtime {

// Decides by timing whether one loop's trips should use other threads. Handing a short kernel to
// another core costs from 30 to 250 ns a cache line, depending on where the two cores sit just
// then, so no fixed threshold serves. Results do not depend on the choice.
class Pacer {
 public:
  // Only one thread paces at a time; this fails for the others.
  bool enter();
  void start_trip();
  void leave();

 private:
  using Clock = std::chrono::steady_clock;
  enum class Phase : uint8_t { kMeasuring, kTryingTheOther, kHolding };

  void end_epoch(double trip_seconds);

  std::atomic_flag is_taken_;

  bool is_alone_ = false;
  Phase phase_ = Phase::kMeasuring;
  Clock::time_point trip_start_;
  bool is_timing_ = false;
  double warm_up_seconds_ = 0;
  double epoch_seconds_ = 0;
  int64_t epoch_trips_ = 0;
  double usual_trip_seconds_ = 0;
  double hold_epochs_ = 0;
  int64_t trips_to_hold_ = 0;
};

}  // namespace pronghorn::runtime
