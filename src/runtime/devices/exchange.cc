#include "runtime/devices/exchange.h"

#include <cstring>
#include <utility>

#include "runtime/devices/team.h"

namespace pronghorn::runtime {
namespace {

using Kind = ExchangeSpec::Kind;

// The sets of devices that a permutation links. Each can move without waiting for the others.
std::vector<Dims> linked_devices(const Dims& sources) {
  Dims leaders = sequence(std::ssize(sources));
  const auto leader_of = [&](int64_t device) {
    while (leaders[device] != device) device = leaders[device] = leaders[leaders[device]];
    return device;
  };
  for (int64_t device = 0; device < std::ssize(sources); ++device) {
    if (sources[device] == ExchangeSpec::kNoSource) continue;
    const int64_t leader = leader_of(sources[device]);
    leaders[leader_of(device)] = leader;
  }
  std::vector<Dims> groups(sources.size());
  for (int64_t device = 0; device < std::ssize(sources); ++device) {
    groups[leader_of(device)].push_back(device);
  }
  std::erase(groups, Dims());
  return groups;
}

class DeviceIndex final : public Routine {
  void run(Context& context, void* const* buffers) const override {
    std::memcpy(buffers[0], &context.device_index, sizeof(context.device_index));
  }
};

}  // namespace

Exchange::Exchange(ExchangeSpec spec, RoutineTypes types)
    : kind_(spec.kind),
      groups_(kind_ == Kind::kPermute ? linked_devices(spec.sources) : std::move(spec.groups)),
      sources_(std::move(spec.sources)),
      result_bytes_(types.results[0].bytes()),
      piece_bytes_(result_bytes_ / (kind_ == Kind::kPermute ? 1 : std::ssize(groups_[0]))) {
  for (int32_t group = 0; group < std::ssize(groups_); ++group) {
    for (int32_t position = 0; position < std::ssize(groups_[group]); ++position) {
      const size_t device = groups_[group][position];
      if (device >= seats_.size()) seats_.resize(device + 1);
      seats_[device] = {group, position};
    }
  }
}

void Exchange::run(Context& context, void* const* buffers) const {
  await_exchange(context, *this, static_cast<std::byte*>(buffers[0]),
                 static_cast<std::byte*>(buffers[1]));
}

std::optional<Exchange::Route> Exchange::route(int64_t sender, int64_t receiver) const {
  if (kind_ == Kind::kPermute) {
    return sources_[receiver] == sender ? std::optional(Route{0, 0}) : std::nullopt;
  }
  return Route{kind_ == Kind::kGather ? 0 : seats_[receiver].position * piece_bytes_,
               seats_[sender].position * piece_bytes_};
}

bool Exchange::gives_zeros(int64_t device) const {
  return kind_ == Kind::kPermute && sources_[device] == ExchangeSpec::kNoSource;
}

bool Exchange::can_meet(const Exchange& other) const {
  return this == &other || (kind_ == other.kind_ && result_bytes_ == other.result_bytes_ &&
                            groups_ == other.groups_ && sources_ == other.sources_);
}

std::unique_ptr<Routine> make_routine(const ExchangeSpec& spec, RoutineTypes types) {
  return std::make_unique<Exchange>(spec, types);
}

std::unique_ptr<Routine> make_routine(const DeviceIndexSpec& /*spec*/, RoutineTypes /*types*/) {
  return std::make_unique<DeviceIndex>();
}

}  // namespace pronghorn::runtime
