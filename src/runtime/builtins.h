#pragma once

#include <memory>
#include <string_view>

#include "runtime/routine.h"

// The custom call targets that the runtime itself provides. Each ignores its tokens.
namespace pronghorn::runtime {

// Gives a u64 that keys one random draw: the hidden state of `stablehlo.rng`.
inline constexpr std::string_view kNextKeyTarget = "pronghorn_next_key";
// Writes its configuration and then its operands to the standard error stream, as one line.
inline constexpr std::string_view kPrintTarget = "pronghorn_print";
// Ends the run, with its configuration as the message, unless its boolean operand is true.
inline constexpr std::string_view kAssertTarget = "pronghorn_assert";
// Give an s64 and an s32.
inline constexpr std::string_view kRunIdTarget = "pronghorn_run_id";
inline constexpr std::string_view kLaunchIdTarget = "pronghorn_launch_id";

// These need a HostLink. The configuration of the first two is the channel's number.
inline constexpr std::string_view kSendTarget = "pronghorn_send";
inline constexpr std::string_view kReceiveTarget = "pronghorn_receive";
inline constexpr std::string_view kInfeedTarget = "pronghorn_infeed";
inline constexpr std::string_view kOutfeedTarget = "pronghorn_outfeed";

// Null for any other target.
std::unique_ptr<Routine> make_builtin(const ForeignSpec& spec);

// Whether the target is built in and needs nothing of the program's caller.
bool is_self_contained(std::string_view target);

}  // namespace pronghorn::runtime
