#include "runtime/devices/team.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <exception>
#include <optional>
#include <vector>

#include "base/float_mode.h"
#include "runtime/attention.h"
#include "runtime/devices/fiber.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using Work = absl::FunctionRef<void(size_t, Context&)>;
using namespace std::chrono_literals;

// A round shorter than this is not worth waking a thread and moving the devices' data to its core.
constexpr auto kBriefRound = 10us;
constexpr auto kBriefRoundPerDevice = 400ns;

// While it lives, the thread does its kernels itself, because the others have devices of their own.
class Alone {
 public:
  Alone() = default;
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;
  ~Alone() { work_alone(was_alone_); }

 private:
  bool was_alone_ = work_alone(true);
};

class Team;

}  // namespace

class Teammate {
 public:
  Teammate(Team& team, size_t number, Context& context)
      : team(team), number(number), context(context) {}

  Team& team;
  size_t number;
  Context& context;
  std::optional<Fiber> fiber;  // if it will have to wait
};

namespace {

class Team {
 public:
  Team(const TeamPlan& plan, Context& caller, std::span<Context> contexts, Work work)
      : plan_(plan),
        caller_(caller),
        work_(work),
        attention_(caller.attention != nullptr ? *caller.attention : own_attention_),
        takes_turns_(contexts.size() == 1 ||
                     (plan.has_long_kernels && 2 * std::ssize(contexts) <= available_threads())),
        arrivals_(plan.whereabouts.processes.size()),
        by_device_(arrivals_.size()),
        delivery_(plan.whereabouts) {
    ready_.reserve(contexts.size());
    for (Context& context : contexts) {
      Teammate& mate = mates_.emplace_back(*this, mates_.size(), context);
      context.teammate = by_device_[context.device_index] = &mate;
      context.attention = &attention_;
      context.attend = [](Context& own) { own.teammate->team.attend(); };
      if (plan.communicates) mate.fiber.emplace([this, &mate] { work_to_the_end(mate); });
      ready_.push_back(&mate);
    }
  }

  void run() {
    // The caller looks up while it waits for the pool. That must not make the pool skip a device.
    Teammate leader(*this, 0, caller_);
    Context watch = {.attention = &attention_, .teammate = &leader};
    watch.attend = [](Context& own) {
      own.teammate->team.record_failure_of([&] { own.teammate->team.attend(); });
    };
    const Attending attending(&watch);
    for (std::atomic<bool>* is_brief = &plan_.starts_with_brief_work; !ready_.empty();) {
      record_failure_of([&] { advance(*is_brief); });
      ready_.clear();
      if (!has_failed_) record_failure_of([&] { complete_exchanges(is_brief); });
      if (has_failed_) return give_up();
    }
  }

  void wait(Teammate& mate, const Arrival& arrival) {
    arrivals_[mate.context.device_index] = arrival;
    mate.fiber->pause();
    if (has_failed_) stop();
  }

 private:
  [[noreturn]] static void stop() { fail(Code::kAborted, "another device failed"); }

  void attend() {
    if (!has_failed_ && caller_.attend != nullptr) {
      on_thread_stack([&] { caller_.attend(caller_); });
    }
    if (!has_failed_) return;
    attention_ = 1;  // in case the caller's hook has just cleared it
    stop();
  }

  void record_failure_of(absl::FunctionRef<void()> work) noexcept {
    try {
      work();
    } catch (...) {
      if (!has_failed_.exchange(true)) error_ = std::current_exception();
      attention_ = 1;
    }
  }

  void work_to_the_end(Teammate& mate) {
    if (!has_failed_) record_failure_of([&] { work_(mate.number, mate.context); });
  }

  void resume(Teammate& mate) { mate.fiber ? mate.fiber->resume() : work_to_the_end(mate); }

  // Takes each ready device to its next exchange or to its end.
  void advance(std::atomic<bool>& is_brief) {
    if (takes_turns_) {
      for (Teammate* mate : ready_) resume(*mate);
      return;
    }
    const int64_t count = std::ssize(ready_);
    const auto limit = kBriefRound + count * kBriefRoundPerDevice;
    int64_t first = 0;
    if (is_brief.load(std::memory_order_relaxed)) {
      const Alone alone;
      const Clock::time_point deadline = Clock::now() + limit;
      do {
        resume(*ready_[first++]);
      } while (first < count && Clock::now() < deadline);
    }
    parallel_for(count - first, 1, [&](int64_t begin, int64_t end, int /*worker*/) {
      const Alone alone;
      for (int64_t i = begin; i < end; ++i) {
        const Clock::time_point start = i == 0 ? Clock::now() : Clock::time_point();
        resume(*ready_[first + i]);
        if (i != 0) continue;
        is_brief.store((Clock::now() - start) * count < limit, std::memory_order_relaxed);
      }
    });
  }

  bool have_all_arrived(const Exchange& exchange, std::span<const int64_t> group) const {
    return std::ranges::all_of(group, [&](int64_t device) {
      const Exchange* other = arrivals_[device].exchange;
      return by_device_[device] == nullptr || (other != nullptr && other->can_meet(exchange));
    });
  }

  // Makes ready the devices of each group that has arrived in full.
  void complete_exchanges(std::atomic<bool>*& is_brief) {
    const Teammate* stuck = nullptr;
    for (const Teammate& mate : mates_) {
      const Exchange* exchange = arrivals_[mate.context.device_index].exchange;
      if (exchange == nullptr) continue;
      const std::span<const int64_t> group = exchange->group_of(mate.context.device_index);
      if (!have_all_arrived(*exchange, group)) {
        stuck = &mate;
        continue;
      }
      delivery_.add(*exchange, group, arrivals_);
      is_brief = &exchange->precedes_brief_work;
      for (int64_t device : group) {
        if (by_device_[device] == nullptr) continue;
        arrivals_[device].exchange = nullptr;
        ready_.push_back(by_device_[device]);
      }
    }
    if (stuck != nullptr && ready_.empty()) {
      fail(Code::kFailedPrecondition,
           "device {} waits at a collective that the rest of its group never reaches: a branch or "
           "a loop's length differs between the devices",
           stuck->context.device_id);
    }
    delivery_.complete([&] {
      if (attention_ != 0) attend();
    });
  }

  // Generated code unwinds only by returning, so each device that waits is resumed to do that.
  void give_up() {
    for (Teammate& mate : mates_) {
      if (mate.fiber && !mate.fiber->has_ended()) mate.fiber->resume();
    }
    attention_ = 0;
    Network* const network = plan_.whereabouts.network;
    if (network != nullptr && plan_.communicates) network->disconnect();
    std::rethrow_exception(error_);
  }

  const TeamPlan& plan_;
  Context& caller_;
  Work work_;
  std::atomic<int32_t> own_attention_ = 0;
  std::atomic<int32_t>& attention_;
  bool takes_turns_;

  std::deque<Teammate> mates_;
  std::vector<Arrival> arrivals_;
  std::vector<Teammate*> by_device_;  // null for those of other processes
  std::vector<Teammate*> ready_;
  Delivery delivery_;

  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
};

}  // namespace

void run_team(const TeamPlan& plan, Context& caller, std::span<Context> contexts, Work work) {
  const StandardFloatMode mode;
  Team(plan, caller, contexts, work).run();
}

void await_exchange(Context& context, const Exchange& exchange, std::byte* operand,
                    std::byte* result) {
  require(context.teammate != nullptr, "the program needs several devices, and was given one");
  context.teammate->team.wait(*context.teammate, {&exchange, operand, result});
}

}  // namespace pronghorn::runtime
