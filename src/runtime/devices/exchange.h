#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/routine.h"

namespace pronghorn::runtime {

// Says which bytes go where. Running it makes the device wait until its team has moved them.
class Exchange final : public Routine {
 public:
  // Where a piece lies in the sender's operand and in the receiver's result.
  struct Route {
    int64_t from;
    int64_t to;
  };

  Exchange(ExchangeSpec spec, RoutineTypes types);

  void run(Context& context, void* const* buffers) const override;

  // The devices that must all arrive before any goes on.
  std::span<const int64_t> group_of(int64_t device) const { return groups_[seats_[device].group]; }
  // For two members of a group; nothing if the first sends none to the second.
  std::optional<Route> route(int64_t sender, int64_t receiver) const;
  int64_t piece_bytes() const { return piece_bytes_; }
  int64_t result_bytes() const { return result_bytes_; }
  bool gives_all_the_same() const { return kind_ == ExchangeSpec::Kind::kGather; }
  bool gives_zeros(int64_t device) const;
  // Devices may reach equal exchanges in different branches.
  bool can_meet(const Exchange& other) const;

  // Whether the work after this was, last time, too short to share between threads.
  mutable std::atomic<bool> precedes_brief_work = false;

 private:
  struct Seat {
    int32_t group;
    int32_t position;
  };

  ExchangeSpec::Kind kind_;
  std::vector<Dims> groups_;
  Dims sources_;
  std::vector<Seat> seats_;  // by device
  int64_t result_bytes_;
  int64_t piece_bytes_;
};

}  // namespace pronghorn::runtime
