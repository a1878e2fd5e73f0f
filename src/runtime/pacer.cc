#include "runtime/pacer.h"

#include <algorithm>
#include <utility>

#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace {

// After a change, workers have to wake and data has to move before a trip's time means anything.
constexpr double kWarmUpSeconds = 80e-6;
constexpr double kEpochSeconds = 150e-6;
// A longer trip surely gains from threads, and trying it alone would be costly.
constexpr double kMaxTripSeconds = 1.5e-3;
// A choice is held for this many epochs, and longer each time that it wins again.
constexpr double kMinHoldEpochs = 24;
constexpr double kMaxHoldEpochs = 400;

}  // namespace

bool Pacer::enter() {
  if (thread_count() == 1 || is_taken_.test_and_set(std::memory_order_acquire)) return false;
  if (work_alone(true)) {
    is_taken_.clear(std::memory_order_release);
    return false;
  }
  work_alone(is_alone_);
  is_timing_ = false;
  return true;
}

void Pacer::leave() {
  work_alone(false);
  is_taken_.clear(std::memory_order_release);
}

void Pacer::start_trip() {
  if (phase_ == Phase::kHolding) {
    if (--trips_to_hold_ > 0) return;
    phase_ = Phase::kMeasuring;
    is_timing_ = false;
  }
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - trip_start_).count();
  trip_start_ = now;
  if (!std::exchange(is_timing_, true)) return;
  if (warm_up_seconds_ < kWarmUpSeconds) {
    warm_up_seconds_ += seconds;
    return;
  }
  epoch_seconds_ += seconds;
  if (++epoch_trips_ < 2 || epoch_seconds_ < kEpochSeconds) return;
  end_epoch(epoch_seconds_ / static_cast<double>(epoch_trips_));
  warm_up_seconds_ = epoch_seconds_ = 0;
  epoch_trips_ = 0;
  work_alone(is_alone_);
}

void Pacer::end_epoch(double trip_seconds) {
  if (phase_ == Phase::kMeasuring && (is_alone_ || trip_seconds < kMaxTripSeconds)) {
    usual_trip_seconds_ = trip_seconds;
    is_alone_ = !is_alone_;
    phase_ = Phase::kTryingTheOther;
    return;
  }
  const bool was_trying = phase_ == Phase::kTryingTheOther;
  const bool changes = was_trying && trip_seconds < usual_trip_seconds_;
  if (was_trying && !changes) is_alone_ = !is_alone_;
  hold_epochs_ = std::clamp(changes ? 0 : 2 * hold_epochs_, kMinHoldEpochs, kMaxHoldEpochs);
  // The more that the trial lost, the longer before the next.
  const double loss = was_trying ? std::max(trip_seconds / usual_trip_seconds_, 1.0) : 1;
  trips_to_hold_ = static_cast<int64_t>(hold_epochs_ * loss * static_cast<double>(epoch_trips_));
  phase_ = Phase::kHolding;
}

}  // namespace pronghorn::runtime
