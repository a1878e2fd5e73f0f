#include "runtime/builtins.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <vector>

#include "runtime/array_text.h"
#include "runtime/host_link.h"

namespace pronghorn::runtime {
namespace {

struct Array {
  const ArrayType& type;
  std::span<std::byte> data;
};

// One call of a target.
struct Call {
  HostLink& host() const {
    if (context.host == nullptr) fail(Code::kFailedPrecondition, "the run has no host to talk to");
    return *context.host;
  }

  int64_t channel() const {
    int64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
  }

  template <typename T>
  void give(DType dtype, T value) const {
    require(results.size() == 1 && results[0].type == ArrayType{dtype, {}},
            "its result must be one scalar of type {}", name(dtype));
    std::memcpy(results[0].data.data(), &value, sizeof(value));
  }

  Context& context;
  std::string_view text;
  std::vector<Array> operands;
  std::vector<Array> results;
};

// Without a seed, no two draws in a process have one key.
void next_key(const Call& call) {
  static std::atomic<uint64_t> count;
  HostLink* const host = call.context.host;
  const std::optional<uint64_t> seeded =
      host != nullptr ? host->next_key(call.context) : std::nullopt;
  call.give(DType::kU64, seeded ? *seeded : count++);
}

void print(const Call& call) {
  require(call.results.empty(), "it gives no arrays");
  std::string line(call.text);
  for (const auto& [type, data] : call.operands) {
    line +=
        fmt::format("{}{} {}", line.empty() ? "" : " ", to_string(type), array_text(type, data));
  }
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void assert_true(const Call& call) {
  require(call.operands.size() == 1 && call.operands[0].type == ArrayType{DType::kBool, {}} &&
              call.results.empty(),
          "it takes one boolean scalar, and gives no arrays");
  require(call.operands[0].data[0] != std::byte{0}, "{}", call.text);
}

void run_id(const Call& call) { call.give(DType::kS64, call.context.run_id); }
void launch_id(const Call& call) { call.give(DType::kS32, call.context.launch_id); }

void send(const Call& call) {
  for (const Array& array : call.operands) call.host().send(call.channel(), array.data);
}

void receive(const Call& call) {
  for (const Array& array : call.results) {
    call.host().receive(call.context, call.channel(), array.data);
  }
}

void infeed(const Call& call) {
  for (const auto& [type, data] : call.results) call.host().infeed(call.context, type, data);
}

void outfeed(const Call& call) {
  for (const auto& [type, data] : call.operands) call.host().outfeed(type, data);
}

struct Target {
  std::string_view name;
  void (*run)(const Call&);
  bool needs_host = false;
};

constexpr auto kTargets = std::to_array<Target>({
    {kAssertTarget, assert_true},
    {kInfeedTarget, infeed, true},
    {kLaunchIdTarget, launch_id},
    {kNextKeyTarget, next_key},
    {kOutfeedTarget, outfeed, true},
    {kPrintTarget, print},
    {kReceiveTarget, receive, true},
    {kRunIdTarget, run_id},
    {kSendTarget, send, true},
});

const Target* find_target(std::string_view name) {
  const auto* target = std::ranges::find(kTargets, name, &Target::name);
  return target != kTargets.end() ? target : nullptr;
}

class Builtin final : public Routine {
 public:
  Builtin(ForeignSpec spec, const Target& target) : spec_(std::move(spec)), target_(target) {}

  void run(Context& context, void* const* buffers) const override try {
    target_.run({context, spec_.opaque, arrays(spec_.operands, buffers),
                 arrays(spec_.results, buffers + spec_.operands.size())});
  } catch (const Error& error) {
    fail(error.code(), "{}\n  at {}", error.what(), spec_.location);
  }

 private:
  static std::vector<Array> arrays(std::span<const ForeignSpec::Argument> arguments,
                                   void* const* buffers) {
    std::vector<Array> all;
    for (const auto& [type, is_token] : arguments) {
      auto* data = static_cast<std::byte*>(*buffers++);
      if (!is_token) all.push_back({type, {data, static_cast<size_t>(type.bytes())}});
    }
    return all;
  }

  ForeignSpec spec_;
  const Target& target_;
};

}  // namespace

std::unique_ptr<Routine> make_builtin(const ForeignSpec& spec) {
  const Target* target = find_target(spec.target);
  return target != nullptr ? std::make_unique<Builtin>(spec, *target) : nullptr;
}

bool is_self_contained(std::string_view target) {
  const Target* builtin = find_target(target);
  return builtin != nullptr && !builtin->needs_host;
}

}  // namespace pronghorn::runtime
