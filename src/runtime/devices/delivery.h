#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/devices/exchange.h"
#include "runtime/devices/network.h"

namespace pronghorn::runtime {

// A device's arrays at an exchange.
struct Arrival {
  const Exchange* exchange = nullptr;  // null if it is at none
  std::byte* operand = nullptr;
  std::byte* result = nullptr;
};

// Where the devices of a run are.
struct Whereabouts {
  std::vector<int32_t> processes;  // by device
  int32_t this_process = 0;
  Network* network = nullptr;  // null if all are here

  bool is_here(int64_t device) const { return processes[device] == this_process; }
};

// Moves the bytes of any number of groups at once: by copying within this process, and by messages
// beyond it.
class Delivery {
 public:
  explicit Delivery(const Whereabouts& whereabouts) : whereabouts_(whereabouts) {}

  // `arrivals` is by device, and holds every member of the group that is in this process.
  void add(const Exchange& exchange, std::span<const int64_t> group,
           std::span<const Arrival> arrivals);
  // Moves all that was added, and forgets it. `look_up` is for Network::transfer.
  void complete(absl::FunctionRef<void()> look_up);

 private:
  struct Copy {
    std::byte* to;
    const std::byte* from;  // null for zeros
    int64_t bytes;
  };

  void send(const Exchange& exchange, std::span<const int64_t> group, int64_t receiver,
            std::span<const Arrival> arrivals);
  void receive(const Exchange& exchange, std::span<const int64_t> group, int64_t receiver,
               std::span<const Arrival> arrivals);
  static void copy_all(std::vector<Copy>& copies);

  const Whereabouts& whereabouts_;
  std::vector<Copy> copies_;
  std::vector<Network::Message> sends_;
  std::vector<Network::Message> receives_;
  std::vector<Copy> duplicates_;  // of results that the others have completed
  std::vector<int64_t> served_;   // by process: the member that gets a result common to all
};

}  // namespace pronghorn::runtime
