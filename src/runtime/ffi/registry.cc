#include "runtime/ffi/registry.h"

#include <strings.h>

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "base/error.h"
#include "base/fork.h"

namespace pronghorn::runtime::ffi {
namespace {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

ProcessMutex registry_mutex;

struct Registry {
  ByName<Handler> handlers;
  ByName<void*> untyped_targets;
  ByName<int64_t> type_ids;
  std::map<int64_t, Deleter> deleters;
  // XLA counts up from one, and a library may hold ids from both of us.
  int64_t next_type_id = int64_t{1} << 32;
};

// Never destroyed: other threads may be running handlers while the process exits.
Registry& registry() {
  static auto& registry = *new Registry;
  return registry;
}

bool is_cpu(const std::string& platform) {
  return strcasecmp(platform.c_str(), "host") == 0 || strcasecmp(platform.c_str(), "cpu") == 0;
}

auto functions(const XLA_FFI_Handler_Bundle& stages) {
  return std::tie(stages.instantiate, stages.prepare, stages.initialize, stages.execute);
}

}  // namespace

void register_handler(std::string_view name, std::string_view platform, const Handler& handler) {
  require(handler.stages.execute != nullptr, "FFI handler '{}' has no execute stage", name);
  if (!is_cpu(std::string(platform))) return;
  const std::lock_guard lock(registry_mutex);
  const Handler& known = registry().handlers.emplace(name, handler).first->second;
  require(functions(known.stages) == functions(handler.stages),
          "a different FFI handler is already registered as '{}'", name);
}

std::optional<Handler> find_handler(std::string_view name) {
  const std::lock_guard lock(registry_mutex);
  const auto found = registry().handlers.find(name);
  if (found == registry().handlers.end()) return std::nullopt;
  return found->second;
}

void register_untyped_target(std::string_view name, void* function) {
  require(function != nullptr, "custom call target '{}' is null", name);
  const std::lock_guard lock(registry_mutex);
  require(registry().untyped_targets.emplace(name, function).first->second == function,
          "a different custom call target is already registered as '{}'", name);
}

void* find_untyped_target(std::string_view name) {
  const std::lock_guard lock(registry_mutex);
  const auto found = registry().untyped_targets.find(name);
  return found == registry().untyped_targets.end() ? nullptr : found->second;
}

int64_t register_type(std::string_view name, int64_t id, Deleter deleter) {
  const std::lock_guard lock(registry_mutex);
  if (const auto known = registry().type_ids.find(name); known != registry().type_ids.end()) {
    require(id == known->second, "FFI type '{}' is already registered, with id {}", name,
            known->second);
    return id;
  }
  if (id == 0) id = registry().next_type_id++;
  registry().type_ids.emplace(name, id);
  registry().deleters.emplace(id, deleter);
  return id;
}

Deleter deleter_of(int64_t type_id) {
  const std::lock_guard lock(registry_mutex);
  const auto found = registry().deleters.find(type_id);
  require(found != registry().deleters.end(), "no FFI type is registered with id {}", type_id);
  return found->second;
}

}  // namespace pronghorn::runtime::ffi
