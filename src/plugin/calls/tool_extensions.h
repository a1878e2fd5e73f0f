#pragma once

#include "plugin/abi/tables.h"

// The extensions whose functions are not shaped like PJRT's. Each is put at the head of a chain.
namespace pronghorn::plugin {

// PJRT's, through which `jax.profiler` traces a plugin.
const abi::ExtensionHeader* link_profiler_extension(const abi::ExtensionHeader* next);

// Ours, for the command line. `pronghorn/native.py` is its one client.
const abi::ExtensionHeader* link_commands_extension(const abi::ExtensionHeader* next);

}  // namespace pronghorn::plugin
