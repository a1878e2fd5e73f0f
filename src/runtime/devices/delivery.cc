#include "runtime/devices/delivery.h"

#include <algorithm>
#include <cstring>

#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace {

// A core copies this much in about the time that it takes to wake another.
constexpr int64_t kBytesWorthAThread = 128 << 10;
constexpr int64_t kNobody = -1;

uint64_t tag_of(int64_t sender, int64_t receiver) { return sender << 32 | receiver; }

}  // namespace

void Delivery::add(const Exchange& exchange, std::span<const int64_t> group,
                   std::span<const Arrival> arrivals) {
  served_.clear();
  for (int64_t receiver : group) {
    const size_t process = whereabouts_.processes[receiver];
    if (process >= served_.size()) served_.resize(process + 1, kNobody);
    int64_t& first = served_[process];
    if (first != kNobody && exchange.gives_all_the_same()) {
      if (!whereabouts_.is_here(receiver)) continue;
      duplicates_.push_back(
          {arrivals[receiver].result, arrivals[first].result, exchange.result_bytes()});
      continue;
    }
    first = receiver;
    if (whereabouts_.is_here(receiver)) {
      receive(exchange, group, receiver, arrivals);
    } else {
      send(exchange, group, receiver, arrivals);
    }
  }
}

void Delivery::send(const Exchange& exchange, std::span<const int64_t> group, int64_t receiver,
                    std::span<const Arrival> arrivals) {
  for (int64_t sender : group) {
    if (!whereabouts_.is_here(sender)) continue;
    if (const std::optional<Exchange::Route> route = exchange.route(sender, receiver)) {
      sends_.push_back({whereabouts_.processes[receiver], tag_of(sender, receiver),
                        std::span(arrivals[sender].operand + route->from, exchange.piece_bytes())});
    }
  }
}

void Delivery::receive(const Exchange& exchange, std::span<const int64_t> group, int64_t receiver,
                       std::span<const Arrival> arrivals) {
  std::byte* const result = arrivals[receiver].result;
  const int64_t bytes = exchange.piece_bytes();
  if (exchange.gives_zeros(receiver)) return copies_.push_back({result, nullptr, bytes});
  for (int64_t sender : group) {
    const std::optional<Exchange::Route> route = exchange.route(sender, receiver);
    if (!route) continue;
    if (whereabouts_.is_here(sender)) {
      copies_.push_back({result + route->to, arrivals[sender].operand + route->from, bytes});
    } else {
      receives_.push_back({whereabouts_.processes[sender], tag_of(sender, receiver),
                           std::span(result + route->to, bytes)});
    }
  }
}

void Delivery::complete(absl::FunctionRef<void()> look_up) {
  copy_all(copies_);
  if (!sends_.empty() || !receives_.empty()) {
    whereabouts_.network->transfer(sends_, receives_, look_up);
  }
  sends_.clear();
  receives_.clear();
  copy_all(duplicates_);
}

// Threads share the bytes as though the copies lay end to end, so that one long copy divides too.
void Delivery::copy_all(std::vector<Copy>& copies) {
  int64_t total = 0;
  for (const Copy& copy : copies) total += copy.bytes;
  parallel_for(total, kBytesWorthAThread, [&](int64_t begin, int64_t end, int /*worker*/) {
    int64_t start = 0;
    for (const Copy& copy : copies) {
      const int64_t first = std::max<int64_t>(begin - start, 0);
      const int64_t count = std::min(end - start, copy.bytes) - first;
      start += copy.bytes;
      if (count <= 0) continue;
      if (copy.from == nullptr) {
        std::memset(copy.to + first, 0, count);
      } else {
        std::memcpy(copy.to + first, copy.from + first, count);
      }
    }
  });
  copies.clear();
}

}  // namespace pronghorn::runtime
